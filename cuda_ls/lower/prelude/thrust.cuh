// Thrust. The host may index a device vector, so its elements count as managed memory.

//: thrust::device_vector thrust::universal_vector
template <class T, class Allocator = void> struct $ : std::basic_vector<T, 2> {
    $() { this->allocate(0); }
    explicit $(size_t length) {
        this->allocate(length);
        this->make(this->first, length);
    }
    $(size_t length, T value) {
        this->allocate(length);
        this->make(this->first, length, value);
    }
    $(std::initializer_list<T> list) { this->take(list.first, list.count); }
    template <class U> $(const U *from, const U *to) { this->take(from, to - from); }
    $(const $ &other) { this->take(other.first, other.count); }
    $(const std::basic_vector<T, 0> &other) { this->take(other.first, other.count); }
    void operator=(const std::basic_vector<T, 0> &other) { this->replace(other.first, other.count); }
    void operator=(const $ &other) { this->replace(other.first, other.count); }
};

//: thrust::device_ptr thrust::device_pointer_cast
template <class T> struct device_ptr {
    T *address;
    device_ptr() { address = nullptr; }
    device_ptr(T *raw) { address = raw; }
    template <class U> device_ptr(const device_ptr<U> &other) { address = other.address; }
    T *get() const { return address; }
    device_ptr operator+(long long count) const { return device_ptr(address + count); }
    device_ptr operator-(long long count) const { return device_ptr(address - count); }
    long long operator-(device_ptr other) const { return address - other.address; }
};
template <class T> device_ptr<T> device_pointer_cast(T *raw) { return device_ptr<T>(raw); }

//: thrust::raw_pointer_cast
template <class T> T *raw_pointer_cast(T *pointer) { return pointer; }
template <class T> T *raw_pointer_cast(device_ptr<T> pointer) { return pointer.address; }

//: thrust::__policy thrust::device thrust::host
template <int Side> struct __policy {};
constexpr __policy<__on_device> device = {};
constexpr __policy<__on_host> host = {};

//: thrust::__range
// An algorithm runs where its policy says, or else where its iterators do: a raw pointer means the host.
template <class T> void __range(int position, int use, T *first, long long count, int side) {
    __array(position, use, first, count, side == __on_either ? __on_host : side);
}
template <class T> void __range(int position, int use, device_ptr<T> first, long long count, int side) {
    __array(position, use, first.address, count, side == __on_either ? __on_device : side);
}

//: thrust::sort thrust::stable_sort thrust::reverse
template <class T> void $(T *first, T *last) {
    __range(0, __updates, first, last - first, __on_either);
}
template <int Side, class T> void $(__policy<Side> policy, T *first, T *last) {
    __range(1, __updates, first, last - first, Side);
}
template <class T> void $(device_ptr<T> first, device_ptr<T> last) {
    __range(0, __updates, first, last - first, __on_either);
}

//: thrust::sort_by_key thrust::stable_sort_by_key
template <class T, class U> void $(T *first, T *last, U *values) {
    __range(0, __updates, first, last - first, __on_either);
    __range(2, __updates, values, last - first, __on_either);
}
template <int Side, class T, class U> void $(__policy<Side> policy, T *first, T *last, U *values) {
    __range(1, __updates, first, last - first, Side);
    __range(3, __updates, values, last - first, Side);
}
template <class T, class U> void $(device_ptr<T> first, device_ptr<T> last, device_ptr<U> values) {
    __range(0, __updates, first, last - first, __on_either);
    __range(2, __updates, values, last - first, __on_either);
}

//: thrust::sequence
template <class T> void $(T *first, T *last) {
    __range(0, __writes, first, last - first, __on_either);
}
template <int Side, class T> void $(__policy<Side> policy, T *first, T *last) {
    __range(1, __writes, first, last - first, Side);
}
template <class T> void $(device_ptr<T> first, device_ptr<T> last) {
    __range(0, __writes, first, last - first, __on_either);
}

//: thrust::reduce
template <class T> T $(T *first, T *last) {
    __range(0, __reads, first, last - first, __on_either);
    return __ir::UNKNOWN<T>();
}
template <int Side, class T> T $(__policy<Side> policy, T *first, T *last) {
    __range(1, __reads, first, last - first, Side);
    return __ir::UNKNOWN<T>();
}
template <class T> T $(device_ptr<T> first, device_ptr<T> last) {
    __range(0, __reads, first, last - first, __on_either);
    return __ir::UNKNOWN<T>();
}
template <class T, class U> U $(T *first, T *last, U init) {
    __range(0, __reads, first, last - first, __on_either);
    return __ir::UNKNOWN<U>();
}
template <int Side, class T, class U> U $(__policy<Side> policy, T *first, T *last, U init) {
    __range(1, __reads, first, last - first, Side);
    return __ir::UNKNOWN<U>();
}
template <class T, class U> U $(device_ptr<T> first, device_ptr<T> last, U init) {
    __range(0, __reads, first, last - first, __on_either);
    return __ir::UNKNOWN<U>();
}

//: thrust::fill
template <class T, class U> void $(T *first, T *last, U value) {
    __range(0, __writes, first, last - first, __on_either);
}
template <int Side, class T, class U> void $(__policy<Side> policy, T *first, T *last, U value) {
    __range(1, __writes, first, last - first, Side);
}
template <class T, class U> void $(device_ptr<T> first, device_ptr<T> last, U value) {
    __range(0, __writes, first, last - first, __on_either);
}

//: thrust::inclusive_scan
template <class T, class U> auto $(T *first, T *last, U *result) {
    __range(0, __reads, first, last - first, __on_either);
    __range(2, __writes, result, last - first, __on_either);
    return result + (last - first);
}
template <int Side, class T, class U> auto $(__policy<Side> policy, T *first, T *last, U *result) {
    __range(1, __reads, first, last - first, Side);
    __range(3, __writes, result, last - first, Side);
    return result + (last - first);
}
template <class T, class U> auto $(device_ptr<T> first, device_ptr<T> last, device_ptr<U> result) {
    __range(0, __reads, first, last - first, __on_either);
    __range(2, __writes, result, last - first, __on_either);
    return result + (last - first);
}
