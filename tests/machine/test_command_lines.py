"""Each number on the command line gets a value that suits what the program does with it."""

from tests.machine.programs import finds, is_silent, program, summaries, witnesses

ROUNDED_UP = "<<<(n + 255) / 256, 256>>>"
COPY = "if (i < n) b[i] = a[i];"


def sized(kernel, launch=ROUNDED_UP, n="atoi(argv[1])", **more):
    return program(kernel, launch, n=n, main="int main(int argc, char **argv)", **more)


def with_setting(kernel):
    """The kernel's `r` is the second number."""
    code = sized(kernel, host="int r = atoi(argv[2]);")
    return code.replace("int n) {", "int n, int r) {").replace("c, n);", "c, n, r);")


def test_a_repeat_count_is_small(tmp_path):
    code = sized(COPY, host="for (int round = 0; round < atoi(argv[2]); round++) {", after="}")
    assert "argv[1] = 1,024, argv[2] = 2 chosen" in summaries(tmp_path, code)[0]


def test_a_block_size_fits_the_card(tmp_path):
    code = sized(COPY, "<<<(n + side - 1) / side, side>>>", host="int side = atoi(argv[2]);")
    assert "4 blocks of 256," in summaries(tmp_path, code)[0]
    assert "blocks of 16 x 16," in summaries(tmp_path, code.replace(", side>>>", ", dim3(side, side)>>>"))[0]


def test_a_block_that_a_small_size_limits_is_still_a_block(tmp_path):
    code = sized(
        COPY,
        "<<<(n + side - 1) / side, side>>>",
        host="int side = atoi(argv[2]); if (side > n / 2) side = n / 2;",
    )
    assert "4 blocks of 256," in summaries(tmp_path, code)[0]


def test_a_size_that_sets_the_block_up_to_its_limit_is_a_size(tmp_path):
    code = sized(COPY, "<<<(n + 511) / 512, n < 512 ? n : 512>>>")
    assert "2 blocks of 512," in summaries(tmp_path, code)[0]


def test_a_radius_leaves_room_for_work(tmp_path):
    finds(tmp_path, "out-of-bounds", with_setting("if (i >= r && i + r <= n) b[i] = «a[i + r]»;"), "r = 2")


def test_a_fault_must_hold_for_other_settings(tmp_path):
    is_silent(tmp_path, with_setting("if (i < n) b[i] = a[r - 4];"))
    is_silent(tmp_path, with_setting("if (i < n) b[i] = a[i * r];"))


def test_a_number_that_acts_through_data_is_varied_too(tmp_path):
    host = "int r = atoi(argv[2]); cudaMemcpy(c, &r, sizeof r, cudaMemcpyHostToDevice);"
    is_silent(tmp_path, sized("if (i < n) b[i] = a[c[0] - 4];", host=host))


def test_a_fault_must_hold_for_other_blocks(tmp_path):
    tile = "__shared__ float s[%d]; s[t] = a[t]; __syncthreads(); if (i < n) b[i] = s[%d];"
    more = {"launch": "<<<(n + side - 1) / side, side>>>", "host": "int side = atoi(argv[2]);"}
    is_silent(tmp_path, sized(tile % (1024, 1023), **more))
    is_silent(tmp_path, sized(tile % (32, 0), **more))


def test_many_sizes_are_small_enough_to_multiply(tmp_path):
    code = sized("if (i < n) b[i] = «a[i + 1]»;", n=" * ".join(f"atoi(argv[{at}])" for at in range(1, 5)))
    finds(tmp_path, "out-of-bounds", code, "argv[1] = 64, argv[2] = 128, argv[3] = 32")


def test_one_size_may_have_to_be_far_larger_than_another(tmp_path):
    size = "atoi(argv[1]), m = atoi(argv[2]); assert(n > m * m)"
    finds(tmp_path, "out-of-bounds", sized("if (i < n) b[i] = «a[i + 1]»;", n=size), "argv[1] = 1,024")


def test_a_small_size_that_launches_nothing_excuses_no_fault(tmp_path):
    kernel = "__shared__ float s[256]; int j[1] = {t}; s[t] = a[i]; __syncthreads(); b[i] = «s[j[0] + 1]»;"
    finds(tmp_path, "out-of-bounds", sized(kernel, "<<<n / 256, 256>>>"))


def test_a_grid_of_one_block_excuses_no_fault(tmp_path):
    kernel = "if (blockIdx.x == 1) b[i] = «a[i - 257]»; else b[i] = 0;"
    finds(tmp_path, "out-of-bounds", with_setting(kernel))


def test_one_size_may_have_to_be_the_larger_where_small_ones_give_one_block(tmp_path):
    code = with_setting("b[i] = a[r - 1] + c[0];").replace("+ 255) / 256, 256", "+ 511) / 512, 512")
    code = code.replace("atoi(argv[2]);", "atoi(argv[2]); cudaMalloc(&c, r * 4); cudaMemset(c, 0, r * 4);")
    is_silent(tmp_path, code.replace("b[i] =", "if (i < n) b[i] ="))


def test_a_limit_on_one_size_does_not_keep_another_small(tmp_path):
    host = "int bins = atoi(argv[2]); if (bins > 64) exit(1); cudaMalloc(&c, bins * sizeof(int));"
    assert "argv[1] = 1,024, argv[2] = 32 chosen" in summaries(tmp_path, sized(COPY, host=host))[0]


def test_a_cube_is_also_run_small_enough_to_keep_its_contents(tmp_path):
    size = "atoi(argv[1]); n = n * n * n"
    code = sized("if (i < n) a[i] = «b[i]» + 1;", n=size, host="cudaMemset(b, 0, 4);")
    finds(tmp_path, "uninitialized-read", code, "argv[1] = 32 chosen")


def test_contents_are_confirmed_by_a_run_that_is_small_enough_too(tmp_path):
    size = "atoi(argv[1]); n = n * n * atoi(argv[2])"
    code = sized("if (i < n) a[i] = «b[i]» + 1;", n=size, host="cudaMemset(b, 0, 4);")
    finds(tmp_path, "uninitialized-read", code, "argv[1] = 64, argv[2] = 32 chosen")


def test_a_ragged_product_counts_where_the_grid_is_rounded_up(tmp_path):
    size = "atoi(argv[1]) * atoi(argv[2])"
    finds(
        tmp_path, "missing-bounds-check", sized("if (i <= n) «b[i]» = 1;", n=size), "argv[2] = 2,045 chosen"
    )
    is_silent(tmp_path, sized("b[i] = 1;", "<<<n / 256, 256>>>", n=size))


def test_an_overrun_on_the_host_that_stops_every_run_is_reported(tmp_path):
    host = "float *h = (float *)malloc(n * sizeof(float)); for (int j = 1; j <= 2; j++) h[n + j] = 0;"
    assert "past the end" in witnesses(tmp_path, sized(COPY, host=host))


def test_the_last_launch_of_a_long_loop_is_run(tmp_path):
    code = program(
        "int j[1] = {t}; «b[j[0] + 1]» = 1;",
        n=256 * 2_000,
        host="for (int row = 0; row < 2000; row++) {",
        after="}",
    )
    code = code.replace("(a, b, c, n);", "(a, b + 256 * row, c, n);")
    finds(tmp_path, "out-of-bounds", code)


def test_a_size_from_a_file_gives_the_arrays_their_ends(tmp_path):
    size = '0; FILE *f = fopen(argv[1], "r"); fscanf(f, "%d", &n)'
    finds(tmp_path, "out-of-bounds", sized("if (i < n) b[i] = «a[i + 1]»;", n=size), "n = 1,024 chosen")
