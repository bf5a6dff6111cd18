// libcu++, and the other ways to copy asynchronously. Threads may wait in different roles, so a wait orders
// their accesses but is no barrier that all must reach.

//: __pipeline_memcpy_async
void __pipeline_memcpy_async(void *target, const void *source, size_t bytes, size_t zeros = 0) {
    __ir::COPY_ASYNC(target, source, bytes, bytes - zeros);
}

//: __pipeline_commit
void __pipeline_commit() { __ir::COMMIT_COPIES(); }

//: __pipeline_wait_prior
void __pipeline_wait_prior(size_t left) { __ir::AWAIT_COPIES(left); }

//: __cvta_generic_to_shared
size_t __cvta_generic_to_shared(const void *address) { return __ir::SHARED_OFFSET<size_t>(address); }

//: cudaGridDependencySynchronize
void cudaGridDependencySynchronize() { __ir::AWAIT_GRID(); }

//: cooperative_groups::memcpy_async
template <class Group> void memcpy_async(const Group &group, void *target, const void *source, size_t bytes) {
    if (group.thread_rank() == 0) __pipeline_memcpy_async(target, source, bytes);
    __pipeline_commit();
}
template <class Group, class T>
void memcpy_async(const Group &group, T *target, size_t room, const T *source, size_t count) {
    memcpy_async(group, target, source, min(room, count) * sizeof(T));
}

//: cooperative_groups::wait cooperative_groups::wait_prior
template <unsigned Left, class Group> void wait_prior(const Group &group) {
    __pipeline_wait_prior(Left);
    group.sync();
}
template <class Group> void wait(const Group &group) { wait_prior<0>(group); }

//: cuda::thread_scope cuda::thread_scope_system cuda::thread_scope_device cuda::thread_scope_block
//: cuda::thread_scope_thread
enum thread_scope { thread_scope_system, thread_scope_device, thread_scope_block, thread_scope_thread };

//: cuda::aligned_size_t
template <size_t Alignment> struct aligned_size_t {
    size_t value;
    aligned_size_t(size_t bytes) { value = bytes; }
    operator size_t() const { return value; }
};

//: cuda::pipeline cuda::pipeline_shared_state cuda::make_pipeline cuda::pipeline_consumer_wait_prior
//: cuda::pipeline_role
enum class pipeline_role { producer, consumer };
template <thread_scope Scope, int Stages> struct pipeline_shared_state { unsigned long stages[2 * Stages]; };
template <thread_scope Scope> struct pipeline {
    void producer_acquire() {
        if (Scope != thread_scope_thread) __ir::order();
    }
    void producer_commit() { __pipeline_commit(); }
    void consumer_wait() {
        if (Scope == thread_scope_thread) __ir::AWAIT_COPIES();
        else __ir::order();
    }
    void consumer_release() {}
    void quit() {}
};
pipeline<thread_scope_thread> make_pipeline() { return {}; }
template <class Group> pipeline<thread_scope_block> make_pipeline(const Group &group, ...) {
    group.sync();
    return {};
}
template <int Left, class Pipeline> void pipeline_consumer_wait_prior(Pipeline &stages) {
    __pipeline_wait_prior(Left);
}

//: cuda::barrier cuda::init
template <thread_scope Scope> struct barrier {
    typedef unsigned long arrival_token;
    unsigned long state;
    arrival_token arrive(...) {
        __ir::order();
        return __ir::UNKNOWN<arrival_token>();
    }
    void wait(...) { __ir::order(); }
    void arrive_and_wait() { __ir::order(); }
    void arrive_and_drop() { __ir::order(); }
};
template <thread_scope Scope> void init(barrier<Scope> *waited, ...) {}

//: cuda::memcpy_async
template <class Waited> void memcpy_async(void *target, const void *source, size_t bytes, Waited &waited) {
    __pipeline_memcpy_async(target, source, bytes);
}
template <class Group, class Waited>
void memcpy_async(const Group &group, void *target, const void *source, size_t bytes, Waited &waited) {
    if (group.thread_rank() == 0) __pipeline_memcpy_async(target, source, bytes);
}

//: cuda::ceil_div
template <class T, class U> T ceil_div(T count, U each) { return (count + each - 1) / each; }

//: cuda::atomic_ref cuda::atomic cuda::atomic_operations
// Whatever order is asked for, each operation is taken to be a fence.
template <class T, class Holder> struct atomic_operations {
    T *address() const {
        __threadfence();
        return ((Holder *)this)->place();
    }
    T load(...) const { return atomicAdd(address(), 0); }
    operator T() const { return load(); }
    void store(T value, ...) const { atomicExch(address(), value); }
    T exchange(T value, ...) const { return atomicExch(address(), value); }
    T fetch_add(T value, ...) const { return atomicAdd(address(), value); }
    T fetch_sub(T value, ...) const { return atomicSub(address(), value); }
    T fetch_min(T value, ...) const { return atomicMin(address(), value); }
    T fetch_max(T value, ...) const { return atomicMax(address(), value); }
    T fetch_and(T value, ...) const { return atomicAnd(address(), value); }
    T fetch_or(T value, ...) const { return atomicOr(address(), value); }
    T operator+=(T value) const { return fetch_add(value) + value; }
    T operator++() const { return fetch_add(1) + 1; }
    T operator++(int) const { return fetch_add(1); }
    bool compare_exchange_strong(T &expected, T value, ...) const {
        T wanted = expected;
        expected = atomicCAS(address(), wanted, value);
        return expected == wanted;
    }
    bool compare_exchange_weak(T &expected, T value, ...) const {
        return compare_exchange_strong(expected, value);
    }
};
template <class T, int Scope = 0> struct atomic_ref : atomic_operations<T, atomic_ref<T, Scope>> {
    T *target;
    atomic_ref(T &referred) { target = &referred; }
    T *place() { return target; }
    void operator=(T value) const { this->store(value); }
};
template <class T, int Scope = 0> struct atomic : atomic_operations<T, atomic<T, Scope>> {
    T held;
    atomic() = default;
    atomic(T first) { held = first; }
    T *place() { return &held; }
    void operator=(T value) { this->store(value); }
};
