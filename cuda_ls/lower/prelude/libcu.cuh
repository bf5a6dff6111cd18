// libcu++. An asynchronous copy is done at once. Threads may wait in different roles, so a wait orders their
// accesses but is no barrier that all must reach.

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
    static void wait() {
        if (Scope != thread_scope_thread) __ir::order();
    }
    void producer_acquire() { wait(); }
    void producer_commit() {}
    void consumer_wait() { wait(); }
    void consumer_release() {}
    void quit() {}
};
pipeline<thread_scope_thread> make_pipeline() { return {}; }
template <class Group> pipeline<thread_scope_block> make_pipeline(const Group &group, ...) {
    group.sync();
    return {};
}
template <int Prior, class Pipeline> void pipeline_consumer_wait_prior(Pipeline &stages) { stages.wait(); }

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
    __ir::COPY(target, source, bytes);
}
template <class Group, class Waited>
void memcpy_async(const Group &group, void *target, const void *source, size_t bytes, Waited &waited) {
    if (group.thread_rank() == 0) __ir::COPY(target, source, bytes);
}

//: cuda::ceil_div
template <class T, class U> T ceil_div(T count, U each) { return (count + each - 1) / each; }
