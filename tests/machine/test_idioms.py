"""Correct code from public projects that looks like a mistake."""

from tests.machine.programs import is_silent, program
from tests.support import check_text


def test_a_string_before_a_comma_is_a_message(tmp_path):
    is_silent(tmp_path, program('b[t] = ("in range", a[t]);'))


def test_a_pointer_in_a_copied_struct_is_not_taken_for_a_size(tmp_path):
    code = """union Word { size_t bits; int *counts; };
    struct P { Word word; int n, rest[9]; };
    __device__ void count(const P p) { atomicAdd(p.word.counts + threadIdx.x, 1); }
    __global__ void k(const P p) { count(p); }
    void run(P *p) { k<<<1, 32>>>(*p); }"""
    is_silent(tmp_path, code)


def test_a_pair_of_unseen_iterators_in_braces_is_no_list_of_two(tmp_path):
    code = """#include <iterator>
    #include <vector>
    __global__ void k(int) {}
    int main() {
        std::vector<int> words{std::istream_iterator<int>{std::cin}, std::istream_iterator<int>{}};
        k<<<1, 32>>>(words[3]);
    }"""
    is_silent(tmp_path, code)


def test_a_number_is_not_converted_to_a_class_whose_arguments_would_be_deduced(tmp_path):
    code = """template <class T> struct Interval { T low; template <class U> Interval(U const &v) { low = v; } };
    template <class T> Interval<T> abs(const Interval<T> &x) { return x; }
    __global__ void k(double *x) { x[threadIdx.x] = abs(2 * x[threadIdx.x]); }"""
    assert not check_text(tmp_path, code)[1].findings
