"""What a build leaves to another file or to a later choice is followed, or else unknown."""

import pytest

from tests.project.helpers import CMAKE, Tree


def generation(number):
    return f"<ItemDefinitionGroup><CudaCompile><CodeGeneration>{number}</CodeGeneration></CudaCompile></ItemDefinitionGroup>"


def project(lines):
    return {
        "app/p.vcxproj": f"""<Project><ItemGroup><ProjectConfiguration Include="Release|x64"/></ItemGroup>
        <Import Project="$(VCTargetsPath)\\Microsoft.Cpp.Default.props"/>
        <Import Project="$(VCTargetsPath)\\BuildCustomizations\\CUDA 12.4.props"/>
        {lines}<Import Project="$(VCTargetsPath)\\Microsoft.Cpp.targets"/>
        <ItemGroup><CudaCompile Include="k.cu"/></ItemGroup></Project>""",
        "app/k.cu": "",
    }


def choice(condition):
    return project(
        f"""<Choose><When Condition="{condition}"><PropertyGroup><G>compute_86,sm_86</G></PropertyGroup></When>
        <Otherwise><PropertyGroup><G>compute_75,sm_75</G></PropertyGroup></Otherwise></Choose>{generation("$(G)")}"""
    )


SHEET = f"<Project>{generation('compute_86,sm_86')}</Project>"
OF_SOLUTION = '<Import Project="$(SolutionDir)cuda.props"/>'


@pytest.mark.parametrize(("files", "archs"), [
    (project(""), ["52"]),
    (project(OF_SOLUTION) | {"p.sln": "", "cuda.props": SHEET}, ["86"]),
    (project(OF_SOLUTION) | {"cuda.props": SHEET}, []),
    (project(OF_SOLUTION + generation("compute_75,sm_75")), ["75"]),
    (project('<Import Project="missing.props"/>'), []),
    (project("""<Import Project="missing.props" Condition="Exists('missing.props')"/>"""), ["52"]),
    (project('<Import Project="c.props" Condition="$(A.Contains(1))"/>') | {"app/c.props": SHEET}, []),
    (project('<Import Project="sheets/*.props"/>') | {"app/sheets/c.props": SHEET}, ["86"]),
    (project("") | {"Directory.Build.targets": SHEET}, ["86"]),
    (project(generation("compute_75,sm_75")) | {"Directory.Build.targets": SHEET}, ["86"]),
    (project(generation("compute_75,sm_75")) | {"Directory.Build.props": SHEET}, ["75"]),
    (project("") | {"app/Directory.Build.props": SHEET}, ["86"]),
    (choice("'$(Configuration)'=='Release'"), ["86"]),
    (choice("'$(Configuration)'=='Debug'"), ["75"]),
    (choice("$(Cards.Contains(86))"), []),
])  # fmt: skip
def test_visual_studio(tmp_path, files, archs):
    target = Tree(tmp_path, files).target()
    assert [arch.digits for arch in target.archs] == archs
    assert bool(target.unknown_reason) == (not archs)


@pytest.mark.parametrize(("types", "archs"), [("Debug;Release", ["86"]), ("Debug;Release;MinSizeRel", [])])
def test_a_generator_with_several_configurations(tmp_path, types, archs):
    lists = f"""{CMAKE}add_library(t k.cu)\nset_property(TARGET t PROPERTY CUDA_ARCHITECTURES OFF)
    target_compile_options(t PRIVATE $<$<CONFIG:Release>:-arch=sm_86> $<$<CONFIG:Debug>:-arch=sm_86;-G>)"""
    cache = f"CMAKE_GENERATOR:INTERNAL=Visual Studio 17 2022\nCMAKE_CONFIGURATION_TYPES:STRING={types}\n"
    target = Tree(tmp_path, {"CMakeLists.txt": lists, "build/CMakeCache.txt": cache}, toolkit="12.4").target()
    assert [arch.digits for arch in target.archs] == archs
