// Thrust's containers. The host may index a device vector, so its elements count as managed memory.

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

//: thrust::raw_pointer_cast
template <class T> T *raw_pointer_cast(T *pointer) { return pointer; }
