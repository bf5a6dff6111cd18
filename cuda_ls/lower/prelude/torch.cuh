// PyTorch's C++ API. `torch` and `c10` are other names for `at`. The machine keeps the tensors themselves.

//: at::ScalarType at::Dtype at::kByte at::kChar at::kShort at::kInt at::kLong at::kHalf at::kFloat at::kDouble
//: at::kBool at::kBFloat16 at::kUInt8 at::kInt8 at::kInt16 at::kInt32 at::kInt64 at::kFloat16 at::kFloat32
//: at::kFloat64
enum class ScalarType {
    Byte, Char, Short, Int, Long, Half, Float, Double, ComplexHalf, ComplexFloat, ComplexDouble, Bool,
    QInt8, QUInt8, QInt32, BFloat16
};
typedef ScalarType Dtype;
constexpr ScalarType kByte = ScalarType::Byte, kUInt8 = ScalarType::Byte;
constexpr ScalarType kChar = ScalarType::Char, kInt8 = ScalarType::Char;
constexpr ScalarType kShort = ScalarType::Short, kInt16 = ScalarType::Short;
constexpr ScalarType kInt = ScalarType::Int, kInt32 = ScalarType::Int;
constexpr ScalarType kLong = ScalarType::Long, kInt64 = ScalarType::Long;
constexpr ScalarType kHalf = ScalarType::Half, kFloat16 = ScalarType::Half;
constexpr ScalarType kFloat = ScalarType::Float, kFloat32 = ScalarType::Float;
constexpr ScalarType kDouble = ScalarType::Double, kFloat64 = ScalarType::Double;
constexpr ScalarType kBool = ScalarType::Bool, kBFloat16 = ScalarType::BFloat16;

//: at::Half
typedef __half Half;

//: at::BFloat16
typedef __nv_bfloat16 BFloat16;

//: at::opmath_type
template <class T> using opmath_type = std::conditional_t<(sizeof(T) < 4), float, T>;

//: at::acc_type
template <class T, bool OnDevice> using acc_type = opmath_type<T>;

//: at::DeviceType at::kCPU at::kCUDA at::Device
enum class DeviceType { CPU, CUDA };
constexpr DeviceType kCPU = DeviceType::CPU, kCUDA = DeviceType::CUDA;
struct Device {
    DeviceType kind;
    int number;
    Device(DeviceType type, int index = 0) : kind(type), number(index) {}
    Device(const char *name) : kind(__ir::UNKNOWN<DeviceType>()), number(__ir::UNKNOWN<int>()) {}
    DeviceType type() const { return kind; }
    int index() const { return number; }
    bool is_cuda() const { return kind == kCUDA; }
    bool is_cpu() const { return kind == kCPU; }
    bool is_meta() const { return __ir::UNKNOWN<bool>(); }
    bool operator==(Device other) const { return kind == other.kind && number == other.number; }
    bool operator!=(Device other) const { return kind != other.kind || number != other.number; }
};

//: at::TensorOptions at::dtype at::device
struct TensorOptions {
    ScalarType scalar;
    Device place;
    TensorOptions() : scalar(kFloat), place(kCPU) {}
    TensorOptions(ScalarType type) : scalar(type), place(kCPU) {}
    TensorOptions(Device device) : scalar(kFloat), place(device) {}
    TensorOptions(DeviceType device) : scalar(kFloat), place(device) {}
    TensorOptions(ScalarType type, Device device) : scalar(type), place(device) {}
    TensorOptions dtype(ScalarType type) const { return TensorOptions(type, place); }
    TensorOptions device(Device device) const { return TensorOptions(scalar, device); }
    TensorOptions device(DeviceType type, int index) const { return device(Device(type, index)); }
    TensorOptions requires_grad(...) const { return *this; }
    TensorOptions layout(...) const { return *this; }
    // The device can reach pinned memory.
    TensorOptions pinned_memory(...) const { return device(Device("")); }
    ScalarType dtype() const { return scalar; }
    Device device() const { return place; }
    // `Tensor::type()` gives a class with these two.
    ScalarType scalarType() const { return scalar; }
    bool is_cuda() const { return place.is_cuda(); }
};
TensorOptions dtype(ScalarType type) { return TensorOptions(type); }
TensorOptions device(Device device) { return TensorOptions(device); }

//: at::IntArrayRef at::IntList at::DimVector at::multiply_integers
struct IntArrayRef {
    const int64_t *first;
    int64_t count;
    IntArrayRef() : first(nullptr), count(0) {}
    IntArrayRef(const int64_t *start, size_t length) : first(start), count(length) {}
    IntArrayRef(std::initializer_list<int64_t> list) : first(list.first), count(list.count) {}
    IntArrayRef(const std::vector<int64_t> &list) : first(list.first), count(list.count) {}
    IntArrayRef(int64_t only) : first(new int64_t(only)), count(1) {}
    size_t size() const { return count; }
    bool empty() const { return count == 0; }
    const int64_t *data() const { return first; }
    const int64_t *begin() const { return first; }
    const int64_t *end() const { return first + count; }
    int64_t operator[](size_t index) const { return first[index]; }
    int64_t at(size_t index) const { return first[index]; }
    int64_t front() const { return first[0]; }
    int64_t back() const { return first[count - 1]; }
    IntArrayRef slice(size_t start) const { return slice(start, count - start); }
    IntArrayRef slice(int64_t start, int64_t length) const {
        if (start < 0 || length < 0 || start + length > count) __ir::EXIT();
        return IntArrayRef(first + start, length);
    }
    std::vector<int64_t> vec() const {
        std::vector<int64_t> copy(count);
        for (int64_t axis = 0; axis < count; axis++) copy[axis] = first[axis];
        return copy;
    }
    bool equals(IntArrayRef other) const {
        if (count != other.count) return false;
        for (int64_t axis = 0; axis < count; axis++)
            if (first[axis] != other.first[axis]) return false;
        return true;
    }
    bool operator==(IntArrayRef other) const { return equals(other); }
    bool operator!=(IntArrayRef other) const { return !equals(other); }
};
typedef IntArrayRef IntList;
struct DimVector : IntArrayRef {
    DimVector() : IntArrayRef(new int64_t[16], 0) {}
    DimVector(IntArrayRef sizes) : DimVector() { append(sizes); }
    DimVector(const DimVector &other) : DimVector() { append(other); }
    DimVector(std::initializer_list<int64_t> list) : DimVector() { append(IntArrayRef(list)); }
    DimVector(const int64_t *from, const int64_t *to) : DimVector() { append(from, to); }
    int64_t &operator[](size_t index) const { return (int64_t &)first[index]; }
    void push_back(int64_t size) { (*this)[count++] = size; }
    void pop_back() { count--; }
    void append(const int64_t *from, const int64_t *to) { append(IntArrayRef(from, to - from)); }
    void append(IntArrayRef more) {
        int64_t *end = (int64_t *)first + count;
        count += more.count;
        for (int64_t axis = 0, length = more.count; axis < length; axis++) end[axis] = more.first[axis];
    }
};
int64_t multiply_integers(IntArrayRef sizes) {
    int64_t product = 1;
    for (int64_t axis = 0; axis < sizes.count; axis++) product *= sizes.first[axis];
    return product;
}

//: at::Tensor at::TensorBase
struct Tensor {
    void *handle;
    Tensor() : handle(nullptr) {}
    static Tensor of(void *handle) {
        Tensor made;
        made.handle = handle;
        return made;
    }
    // The state of its elements is 0 for unwritten, 1 for zero and 2 for unknown.
    static Tensor make(IntArrayRef sizes, TensorOptions options, int state) {
        return of(__ir::TENSOR<void *>("make", sizes.first, sizes.count, options.scalar, options.place.kind,
                                       options.place.number, state));
    }

    bool defined() const { return handle; }
    int64_t dim() const { return __ir::TENSOR<int64_t>("dim", handle); }
    int64_t ndimension() const { return dim(); }
    int64_t size(int64_t axis) const { return __ir::TENSOR<int64_t>("size", handle, axis); }
    int64_t stride(int64_t axis) const { return __ir::TENSOR<int64_t>("stride", handle, axis); }
    int64_t numel() const { return __ir::TENSOR<int64_t>("numel", handle); }
    int64_t element_size() const { return __ir::TENSOR<int64_t>("element_size", handle); }
    int64_t itemsize() const { return element_size(); }
    size_t nbytes() const { return numel() * element_size(); }
    IntArrayRef sizes() const { return IntArrayRef(__ir::TENSOR<int64_t *>("sizes", handle), dim()); }
    IntArrayRef strides() const { return IntArrayRef(__ir::TENSOR<int64_t *>("strides", handle), dim()); }
    ScalarType scalar_type() const { return __ir::TENSOR<ScalarType>("dtype", handle); }
    ScalarType dtype() const { return scalar_type(); }
    int get_device() const { return __ir::TENSOR<int>("get_device", handle); }
    Device device() const { return Device(__ir::TENSOR<DeviceType>("device", handle), get_device()); }
    TensorOptions options() const { return TensorOptions(scalar_type(), device()); }
    TensorOptions type() const { return options(); }
    bool is_cuda() const { return __ir::TENSOR<DeviceType>("device", handle) == kCUDA; }
    bool is_cpu() const { return !is_cuda(); }
    bool is_contiguous(...) const { return __ir::TENSOR<bool>("is_contiguous", handle); }
    bool is_meta() const { return __ir::UNKNOWN<bool>(); }
    bool requires_grad() const { return __ir::UNKNOWN<bool>(); }

    void *data_ptr() const { return __ir::TENSOR<void *>("data", handle, 0); }
    void *mutable_data_ptr() const { return data_ptr(); }
    const void *const_data_ptr() const { return data_ptr(); }
    template <class T> T *data_ptr() const { return __ir::TENSOR<T *>("data", handle, __ir::size<T>()); }
    template <class T> T *data() const { return data_ptr<T>(); }
    template <class T> T *mutable_data_ptr() const { return data_ptr<T>(); }
    template <class T> const T *const_data_ptr() const { return data_ptr<T>(); }
    template <class T> T item() const { return __ir::UNKNOWN<T>(); }
    template <class T, int Rank> TensorAccessor<T, Rank> accessor() const {
        if (dim() != Rank) __ir::EXIT();
        return TensorAccessor<T, Rank>{data_ptr<T>(), sizes().first, strides().first};
    }
    template <class T, int Rank, class Traits = void>
    PackedTensorAccessor32<T, Rank, Traits> packed_accessor32() const {
        return PackedTensorAccessor32<T, Rank, Traits>(accessor<T, Rank>());
    }
    template <class T, int Rank, class Traits = void>
    PackedTensorAccessor64<T, Rank, Traits> packed_accessor64() const {
        return PackedTensorAccessor64<T, Rank, Traits>(accessor<T, Rank>());
    }
    template <class T, int Rank, class Traits = void, class Index = int64_t>
    PackedTensorAccessor<T, Rank, Traits, Index> packed_accessor() const {
        return PackedTensorAccessor<T, Rank, Traits, Index>(accessor<T, Rank>());
    }

    Tensor contiguous() const { return of(__ir::TENSOR<void *>("contiguous", handle)); }
    Tensor detach() const { return *this; }
    Tensor reshape(IntArrayRef sizes) const {
        return of(__ir::TENSOR<void *>("reshape", handle, sizes.first, sizes.count));
    }
    Tensor view(IntArrayRef sizes) const { return reshape(sizes); }
    Tensor view_as(const Tensor &other) const { return reshape(other.sizes()); }
    Tensor flatten() const { return reshape(-1); }
    Tensor unsqueeze(int64_t axis) const { return of(__ir::TENSOR<void *>("unsqueeze", handle, axis)); }
    Tensor transpose(int64_t one, int64_t other) const {
        return of(__ir::TENSOR<void *>("transpose", handle, one, other));
    }
    Tensor t() const { return transpose(0, 1); }
    Tensor narrow(int64_t axis, int64_t start, int64_t length) const {
        return of(__ir::TENSOR<void *>("narrow", handle, axis, start, length, false));
    }
    Tensor slice(int64_t axis, int64_t start, int64_t end = INT64_MAX) const {
        int64_t whole = size(axis);
        return narrow(axis, start, (end < 0 ? whole + end : min(end, whole)) - start);
    }
    Tensor permute(IntArrayRef axes) const {
        return of(__ir::TENSOR<void *>("permute", handle, axes.first, axes.count));
    }
    Tensor select(int64_t axis, int64_t index) const {
        return of(__ir::TENSOR<void *>("narrow", handle, axis, index, 1, true));
    }
    Tensor operator[](int64_t index) const { return select(0, index); }

    // These may give the tensor itself, so it counts as written.
    Tensor converted(TensorOptions options) const { return make(written().sizes(), options, 2); }
    Tensor to(ScalarType type, ...) const { return converted(options().dtype(type)); }
    Tensor to(Device device, ...) const { return converted(options().device(device)); }
    Tensor to(DeviceType device, ...) const { return converted(options().device(device)); }
    Tensor to(TensorOptions options, ...) const { return converted(options); }
    Tensor cuda() const { return to(kCUDA); }
    Tensor cpu() const { return to(kCPU); }
    Tensor clone(...) const { return make(sizes(), options(), 2); }
    Tensor new_empty(IntArrayRef sizes) const { return make(sizes, options(), 0); }
    Tensor new_zeros(IntArrayRef sizes) const { return make(sizes, options(), 1); }

    Tensor &written() const {
        __ir::TENSOR("write", handle);
        return (Tensor &)*this;
    }
    Tensor &zero_() const { return written(); }
    Tensor &fill_(...) const { return written(); }
    Tensor &copy_(...) const { return written(); }
    Tensor &resize_(IntArrayRef sizes) const { return (Tensor &)*this = make(sizes, options(), 2); }
    Tensor &resize_as_(const Tensor &other) const { return resize_(other.sizes()); }
};
typedef Tensor TensorBase;

//: at::empty
Tensor empty(IntArrayRef sizes, TensorOptions options = TensorOptions()) { return Tensor::make(sizes, options, 0); }

//: at::zeros
Tensor zeros(IntArrayRef sizes, TensorOptions options = TensorOptions()) { return Tensor::make(sizes, options, 1); }

//: at::ones at::rand at::randn
Tensor $(IntArrayRef sizes, TensorOptions options = TensorOptions()) { return Tensor::make(sizes, options, 2); }

//: at::full
Tensor full(IntArrayRef sizes, double value, TensorOptions options = TensorOptions()) {
    return Tensor::make(sizes, options, 2);
}

//: at::empty_like at::zeros_like at::ones_like at::rand_like at::randn_like at::full_like at::__like
// Options that are given for the type leave the device as it is.
Tensor __like(const Tensor &other, ScalarType type, int state) {
    return Tensor::make(other.sizes(), other.options().dtype(type), state);
}
Tensor empty_like(const Tensor &other) { return __like(other, other.dtype(), 0); }
Tensor zeros_like(const Tensor &other) { return __like(other, other.dtype(), 1); }
Tensor empty_like(const Tensor &other, TensorOptions options) { return __like(other, options.scalar, 0); }
Tensor zeros_like(const Tensor &other, TensorOptions options) { return __like(other, options.scalar, 1); }
Tensor ones_like(const Tensor &other) { return other.clone(); }
Tensor rand_like(const Tensor &other) { return other.clone(); }
Tensor randn_like(const Tensor &other) { return other.clone(); }
Tensor full_like(const Tensor &other, double value) { return other.clone(); }

//: at::TensorAccessor
template <class T, int Rank, class Traits = void, class Index = int64_t> struct TensorAccessor {
    T *first;
    const Index *extents, *steps;
    Index size(int axis) const { return extents[axis]; }
    Index stride(int axis) const { return steps[axis]; }
    T *data() const { return first; }
    TensorAccessor<T, Rank - 1, Traits, Index> operator[](Index index) const {
        return {first + steps[0] * index, extents + 1, steps + 1};
    }
};
template <class T, class Traits, class Index> struct TensorAccessor<T, 1, Traits, Index> {
    T *first;
    const Index *extents, *steps;
    Index size(int axis) const { return extents[axis]; }
    Index stride(int axis) const { return steps[axis]; }
    T *data() const { return first; }
    T &operator[](Index index) const { return first[steps[0] * index]; }
};

//: at::__Packed
template <class T, int Rank, class Index> struct __Packed {
    T *first;
    Index extents[Rank], steps[Rank];
    __Packed(TensorAccessor<T, Rank> whole) : first(whole.first) {
        for (int axis = 0; axis < Rank; axis++) {
            extents[axis] = whole.extents[axis];
            steps[axis] = whole.steps[axis];
        }
    }
    Index size(int axis) const { return extents[axis]; }
    Index stride(int axis) const { return steps[axis]; }
    T *data() const { return first; }
};

//: at::PackedTensorAccessor at::GenericPackedTensorAccessor
template <class T, int Rank, class Traits = void, class Index = int64_t> struct $ : __Packed<T, Rank, Index> {
    $(TensorAccessor<T, Rank> whole) : __Packed<T, Rank, Index>(whole) {}
    TensorAccessor<T, Rank - 1, void, Index> operator[](Index index) const {
        return {this->first + this->steps[0] * index, this->extents + 1, this->steps + 1};
    }
};
template <class T, class Traits, class Index> struct $<T, 1, Traits, Index> : __Packed<T, 1, Index> {
    $(TensorAccessor<T, 1> whole) : __Packed<T, 1, Index>(whole) {}
    T &operator[](Index index) const { return this->first[this->steps[0] * index]; }
};

//: at::PackedTensorAccessor32
template <class T, int Rank, class Traits = void> struct $ : PackedTensorAccessor<T, Rank, void, int> {
    $(TensorAccessor<T, Rank> whole) : PackedTensorAccessor<T, Rank, void, int>(whole) {}
};

//: at::PackedTensorAccessor64
template <class T, int Rank, class Traits = void> struct $ : PackedTensorAccessor<T, Rank, void, int64_t> {
    $(TensorAccessor<T, Rank> whole) : PackedTensorAccessor<T, Rank, void, int64_t>(whole) {}
};

//: at::optional
template <class T> using optional = std::optional<T>;

//: at::nullopt
constexpr std::nullopt_t nullopt{};

//: at::device_of
Device device_of(const Tensor &tensor) { return tensor.device(); }

//: at::cuda::CUDAGuard at::cuda::OptionalCUDAGuard at::DeviceGuard at::OptionalDeviceGuard
struct $ {
    $(...) {}
};

//: at::irange at::__Range
template <class T> struct __Range {
    T first, last;
    T operator*() const { return first; }
    void operator++() { ++first; }
    bool operator!=(const __Range &end) const { return first < end.first; }
    __Range begin() const { return *this; }
    __Range end() const { return {last, last}; }
};
template <class T> __Range<T> irange(T last) { return {0, last}; }
template <class T, class U> __Range<U> irange(T first, U last) { return {(U)first, last}; }
