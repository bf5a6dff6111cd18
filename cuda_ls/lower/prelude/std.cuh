// The C++ library.

//: std::swap
template <class T> void swap(T &a, T &b) {
    T kept = std::move(a);
    a = std::move(b);
    b = std::move(kept);
}
template <class T> void swap(vector<T> &a, vector<T> &b) { a.swap(b); }

//: std::exchange
template <class T, class U> T exchange(T &place, U value) {
    T kept = std::move(place);
    place = value;
    return kept;
}

//: std::clamp
template <class T> T clamp(T value, T low, T high) { return min(max(value, low), high); }

//: std::bit_cast
template <class T, class U> T bit_cast(U value) { return *(T *)&value; }

//: std::integral_constant std::bool_constant std::true_type std::false_type
template <class T, T Value> struct integral_constant {
    static constexpr T value = Value;
    typedef T value_type;
    typedef integral_constant type;
    constexpr operator T() const { return Value; }
    constexpr T operator()() const { return Value; }
};
// Not an alias, through which no argument would be deduced.
template <bool Value> struct bool_constant : integral_constant<bool, Value> {
    bool_constant() = default;
    bool_constant(integral_constant<bool, Value> same) {}
};
typedef bool_constant<true> true_type;
typedef bool_constant<false> false_type;

//: std::initializer_list
template <class T> struct initializer_list {
    const T *first;
    size_t count;
    const T *begin() const { return first; }
    const T *end() const { return first + count; }
    size_t size() const { return count; }
};

//: std::pair std::make_pair
template <class First, class Second> struct pair {
    First first;
    Second second;
    pair() : first(), second() {}
    pair(First a, Second b) : first(a), second(b) {}
    template <class A, class B> pair(const pair<A, B> &other) : first(other.first), second(other.second) {}
};
template <class First, class Second> pair<First, Second> make_pair(First a, Second b) { return {a, b}; }

//: std::optional std::nullopt_t std::nullopt std::make_optional
struct nullopt_t {};
constexpr nullopt_t nullopt{};
template <class T> struct optional {
    bool is_engaged;
    T held;
    optional() : is_engaged(false) {}
    optional(nullopt_t none) : is_engaged(false) {}
    optional(const T &value) : is_engaged(true), held(value) {}
    bool has_value() const { return is_engaged; }
    explicit operator bool() const { return is_engaged; }
    T &value() const {
        if (!is_engaged) __ir::EXIT();
        return (T &)held;
    }
    T &operator*() const { return (T &)held; }
    T *operator->() const { return (T *)&held; }
    T value_or(T other) const { return is_engaged ? held : other; }
    void reset() { is_engaged = false; }
};
template <class T> optional<T> make_optional(T value) { return optional<T>(value); }

//: std::array
template <class T, size_t Length> struct array {
    typedef T value_type;
    T elements[Length];
    T &operator[](size_t index) const { return (T &)elements[index]; }
    T &at(size_t index) const { return (T &)elements[index]; }
    T &front() const { return (T &)elements[0]; }
    T &back() const { return (T &)elements[Length - 1]; }
    T *data() const { return (T *)elements; }
    T *begin() const { return data(); }
    T *end() const { return data() + Length; }
    static constexpr size_t size() { return Length; }
    void fill(T value) { std::fill_n(data(), Length, value); }
};

//: std::begin std::end std::size
template <class T, size_t Length> T *begin(T (&array)[Length]) { return array; }
template <class T, size_t Length> T *end(T (&array)[Length]) { return array + Length; }
template <class T, size_t Length> constexpr size_t size(T (&array)[Length]) { return Length; }
template <class Range> auto begin(Range &range) { return range.begin(); }
template <class Range> auto end(Range &range) { return range.end(); }
template <class Range> size_t size(Range &range) { return range.size(); }

//: std::distance
template <class T, class U> long distance(T *first, U *last) { return last - first; }

//: std::fill std::fill_n
template <class T, class U> void fill_n(T *first, size_t count, const U &value) {
    if (__ir::is_scalar<T>()) __ir::FILL(first, (T)value, count);
    else for (size_t i = 0; i < count; i++) first[i] = value;
}
template <class T, class U> void fill(T *first, T *last, const U &value) {
    fill_n(first, last - first, value);
}

//: std::copy std::copy_n
template <class T, class U> U *copy_n(const T *first, size_t count, U *target) {
    if (__ir::is_plain<T>() && std::is_same_v<T, U>) __ir::COPY(target, first, count * __ir::size<T>());
    else for (size_t i = 0; i < count; i++) target[i] = first[i];
    return target + count;
}
template <class T, class U> U *copy(const T *first, const T *last, U *target) {
    return copy_n(first, last - first, target);
}

//: std::iota
template <class T, class U> void iota(T *first, T *last, U value) {
    for (long i = 0, count = last - first; i < count; i++) first[i] = value + i;
}

//: std::basic_vector
// It grows where it is, so it has no capacity. `Space` is one of `ir.Space`.
template <class T, int Space> struct basic_vector {
    typedef T value_type;
    typedef T *iterator;
    typedef const T *const_iterator;
    typedef size_t size_type;
    T *first;
    size_t count;

    void allocate(size_t length) {
        size_t bytes = length * __ir::size<T>();
        first = Space == 0 ? __ir::ALLOCATE<T *>(bytes, 0) : __ir::ALLOCATE<T *>(bytes, 2);
        count = length;
    }
    void reallocate(size_t length) {
        __ir::RESIZE(first, length * __ir::size<T>());
        count = length;
    }
    static void make(T *place, size_t length) {
        if (__ir::is_scalar<T>()) __ir::FILL(place, T(), length);
        else if (__ir::is_plain<T>()) __ir::FILL(place, (unsigned char)0, length * __ir::size<T>());
        else for (size_t i = 0; i < length; i++) new (place + i) T();
    }
    static void make(T *place, size_t length, const T &value) {
        if (__ir::is_scalar<T>()) __ir::FILL(place, value, length);
        else for (size_t i = 0; i < length; i++) new (place + i) T(value);
    }
    template <class U> void take(const U *source, size_t length) {
        allocate(length);
        copy_from(source, length);
    }
    template <class U> void replace(const U *source, size_t length) {
        if (length > count) reallocate(length);
        copy_from(source, length);
        reallocate(length);
    }
    template <class U> void copy_from(const U *source, size_t length) {
        if (__ir::is_plain<T>() && std::is_same_v<T, U>) __ir::COPY(first, source, length * __ir::size<T>());
        else for (size_t i = 0; i < length; i++) new (first + i) T(source[i]);
    }

    size_t size() const { return count; }
    size_t capacity() const { return __ir::UNKNOWN<size_t>(); }
    bool empty() const { return count == 0; }
    T &operator[](size_t index) const { return first[index]; }
    T &at(size_t index) const { return first[index]; }
    T &front() const { return first[0]; }
    T &back() const { return first[count - 1]; }
    T *data() const { return first; }
    T *begin() const { return first; }
    T *end() const { return first + count; }
    const T *cbegin() const { return first; }
    const T *cend() const { return first + count; }

    void reserve(size_t length) {
        if (length > count) __ir::RESIZE(first, length * __ir::size<T>());
    }
    void shrink_to_fit() {}
    void clear() { count = 0; }
    void pop_back() { count--; }
    void push_back(T value) {
        reallocate(count + 1);
        new (first + (count - 1)) T(std::move(value));
    }
    template <class... Arguments> T &emplace_back(Arguments... arguments) {
        reallocate(count + 1);
        return *new (first + (count - 1)) T(arguments...);
    }
    void resize(size_t length) {
        size_t earlier = count;
        reallocate(length);
        if (length > earlier) make(first + earlier, length - earlier);
    }
    void resize(size_t length, T value) {
        size_t earlier = count;
        reallocate(length);
        if (length > earlier) make(first + earlier, length - earlier, value);
    }
    void assign(size_t length, T value) {
        reallocate(length);
        make(first, length, value);
    }
    template <class U> void assign(const U *from, const U *to) { replace(from, to - from); }
    T *make_room(const T *place, size_t length) {
        size_t at = place - first, earlier = count;
        reallocate(count + length);
        for (size_t i = earlier; i > at; i--) new (first + (length + i - 1)) T(std::move(first[i - 1]));
        return first + at;
    }
    void insert(const T *place, T value) { make(make_room(place, 1), 1, value); }
    void insert(const T *place, size_t length, T value) { make(make_room(place, length), length, value); }
    template <class U> void insert(const T *place, const U *from, const U *to) {
        size_t length = to - from;
        T *room = make_room(place, length);
        make(room, length);
        std::copy_n(from, length, room);
    }
    void swap(basic_vector &other) {
        std::swap(first, other.first);
        std::swap(count, other.count);
    }
};

//: std::vector thrust::host_vector
// The device may reach what an allocator of the project's gives.
template <class T, class Allocator = void>
struct $ : std::basic_vector<T, std::is_same_v<Allocator, void> ? 0 : 2> {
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
    $($ &&other) {
        this->allocate(0);
        this->swap(other);
    }
    $(const std::basic_vector<T, 0> &other) { this->take(other.first, other.count); }
    $(const std::basic_vector<T, 2> &other) { this->take(other.first, other.count); }
    void operator=(const $ &other) { this->replace(other.first, other.count); }
    void operator=($ &&other) { this->swap(other); }
    bool operator==(const $ &other) const { return __ir::UNKNOWN<bool>(); }
    bool operator!=(const $ &other) const { return __ir::UNKNOWN<bool>(); }
};

//: std::unique_ptr std::shared_ptr
template <class T, class Deleter = void> struct $ {
    typedef std::remove_extent_t<T> element_type;
    element_type *held;
    $() { held = nullptr; }
    $(element_type *pointer, ...) { held = pointer; }
    template <class U> $(const unique_ptr<U> &other) { held = other.held; }
    template <class U> $(const shared_ptr<U> &other) { held = other.held; }
    element_type *get() const { return held; }
    element_type *operator->() const { return held; }
    element_type &operator*() const { return *held; }
    element_type &operator[](size_t index) const { return held[index]; }
    operator bool() const { return held; }
    void reset(element_type *pointer = nullptr) { held = pointer; }
    element_type *release() { return std::exchange(held, nullptr); }
};

//: std::make_unique std::make_shared
template <class T, class... Arguments> unique_ptr<T> make_unique(Arguments &&...arguments) {
    if (std::is_array_v<T>) return new std::remove_extent_t<T>[(arguments + ... + 0)]();
    else return new T(arguments...);
}
template <class T, class... Arguments> shared_ptr<T> make_shared(Arguments &&...arguments) {
    return new T(arguments...);
}

//: std::string std::to_string
// It only refers to the text that it was made from, so that a number in `argv` is still told from others.
struct string {
    const char *text;
    size_t unused[3];
    static constexpr size_t npos = -1;
    string() { text = ""; }
    string(const char *from) { text = from; }
    template <class A, class B> string(A first, B second) { forget(); }
    void forget() { text = __ir::UNKNOWN<const char *>(); }
    const char *c_str() const { return text; }
    const char *data() const { return text; }
    size_t size() const { return __ir::UNKNOWN<size_t>(text); }
    size_t length() const { return size(); }
    bool empty() const { return size() == 0; }
    size_t find(...) const { return __ir::UNKNOWN<size_t>(); }
    int compare(...) const { return __ir::UNKNOWN<int>(); }
    string substr(...) const { return string(0, 0); }
    char &operator[](size_t index) { return *__ir::UNKNOWN<char *>(text = __ir::UNKNOWN<const char *>()); }
    template <class T> string &operator+=(const T &more) {
        forget();
        return *this;
    }
    template <class T> string operator+(const T &more) const { return string(0, 0); }
    template <class T> bool operator==(const T &other) const { return __ir::UNKNOWN<bool>(); }
    template <class T> bool operator!=(const T &other) const { return __ir::UNKNOWN<bool>(); }
};
string operator+(const char *start, const string &rest) { return string(0, 0); }
string to_string(...) { return string(0, 0); }

//: std::stoi
int stoi(const string &number, ...) { return atoi(number.text); }

//: std::stol std::stoll
long $(const string &number, ...) { return atol(number.text); }

//: std::stoul std::stoull
unsigned long $(const string &number, ...) { return atol(number.text); }

//: std::stof std::stod
double $(const string &number, ...) { return atof(number.text); }
