// How a library's function uses its arrays. `position` is that of the argument, for the message.

//: __reads __writes __updates __on_host __on_device __on_either
constexpr int __reads = 1, __writes = 2, __updates = 3;
constexpr int __on_host = 0, __on_device = 1, __on_either = 2;

//: __matrix
// It is column-major.
template <class T>
void __matrix(int position, int use, const T *first, long long rows, long long columns, long long leading) {
    __ir::OPERAND(first, position, use, __on_device, __ir::size<T>(), rows, columns, leading);
}

//: __array
template <class T>
void __array(int position, int use, const T *first, long long count, int side = __on_device) {
    __ir::OPERAND(first, position, use, side, __ir::size<T>(), 1, count, 1);
}

//: __vector
// A negative step goes through the same elements backwards, and a step of 0 repeats one.
template <class T> void __vector(int position, int use, const T *first, long long count, long long step) {
    __matrix(position, use, first, 1, step ? count : 1, step ? abs(step) : 1);
}
