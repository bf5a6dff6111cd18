// cuFFT. A plan is a number there, and here the address of what it was made with.

//: cufftType cufftType_t CUFFT_R2C CUFFT_C2R CUFFT_C2C CUFFT_D2Z CUFFT_Z2D CUFFT_Z2Z
enum cufftType {
    CUFFT_R2C = 0x2a, CUFFT_C2R = 0x2c, CUFFT_C2C = 0x29, CUFFT_D2Z = 0x6a, CUFFT_Z2D = 0x6c, CUFFT_Z2Z = 0x69
};
typedef cufftType cufftType_t;

//: cufftHandle __fft_plan
// `rows` counts the runs along the last axis, in the whole batch.
struct __fft_plan { int type; long long rows, last; };
typedef __fft_plan *cufftHandle;

//: __plan_fft
cufftResult __plan_fft(cufftHandle *plan, int type, long long rows, long long last) {
    *plan = __ir::ALLOCATE<cufftHandle>(sizeof(__fft_plan), 0);
    (*plan)->type = type;
    (*plan)->rows = rows;
    (*plan)->last = last;
    return CUFFT_SUCCESS;
}

//: cufftPlan1d
cufftResult cufftPlan1d(cufftHandle *plan, int n, int type, int batch) {
    return __plan_fft(plan, type, batch, n);
}

//: cufftPlan2d
cufftResult cufftPlan2d(cufftHandle *plan, int x, int y, int type) { return __plan_fft(plan, type, x, y); }

//: cufftPlan3d
cufftResult cufftPlan3d(cufftHandle *plan, int x, int y, int z, int type) {
    return __plan_fft(plan, type, (long long)x * y, z);
}

//: cufftPlanMany
// A layout of the caller's own is not followed.
cufftResult cufftPlanMany(cufftHandle *plan, int rank, const int *n, const int *in_layout, int in_step,
                          int in_distance, const int *out_layout, int out_step, int out_distance, int type,
                          int batch) {
    long long rows = (long long)batch * (rank > 1 ? n[0] : 1) * (rank > 2 ? n[1] : 1);
    return __plan_fft(plan, type, in_layout || out_layout ? __ir::UNKNOWN<long long>() : rows, n[rank - 1]);
}

//: cufftSetStream
cufftResult cufftSetStream(...) { return CUFFT_SUCCESS; }

//: __transform_end
template <class T>
void __transform_end(int position, int use, const __fft_plan &plan, const T *first, bool is_half,
                     bool in_place) {
    long long count = plan.rows * (is_half ? plan.last / 2 + 1 : plan.last);
    long long room = __ir::ROOM<long long>(first) / (long long)sizeof(T);
    if (is_half) __ir::REQUIRE("transform_room", room >= count, position, count, room, plan.last, in_place);
    __array(position, use, first, count);
}

//: __transform
template <class In, class Out>
cufftResult __transform(cufftHandle handle, int type, const In *in, const Out *out) {
    __fft_plan plan = {type, __ir::UNKNOWN<long long>(), __ir::UNKNOWN<long long>()};
    if (handle) plan = *handle;
    __ir::REQUIRE("transform_type", plan.type == type, 0, plan.type);
    // In place, the real rows have padding that nothing need have written.
    bool in_place = (const void *)in == (const void *)out;
    if (sizeof(In) >= sizeof(Out) || !in_place)
        __transform_end(1, __reads, plan, in, sizeof(In) > sizeof(Out), in_place);
    __transform_end(2, __writes, plan, out, sizeof(In) < sizeof(Out), in_place);
    return CUFFT_SUCCESS;
}

//: cufftExecC2C
cufftResult cufftExecC2C(cufftHandle plan, float2 *in, float2 *out, int direction) {
    return __transform(plan, CUFFT_C2C, in, out);
}

//: cufftExecZ2Z
cufftResult cufftExecZ2Z(cufftHandle plan, double2 *in, double2 *out, int direction) {
    return __transform(plan, CUFFT_Z2Z, in, out);
}

//: cufftExecR2C
cufftResult cufftExecR2C(cufftHandle plan, float *in, float2 *out) {
    return __transform(plan, CUFFT_R2C, in, out);
}

//: cufftExecC2R
cufftResult cufftExecC2R(cufftHandle plan, float2 *in, float *out) {
    return __transform(plan, CUFFT_C2R, in, out);
}

//: cufftExecD2Z
cufftResult cufftExecD2Z(cufftHandle plan, double *in, double2 *out) {
    return __transform(plan, CUFFT_D2Z, in, out);
}

//: cufftExecZ2D
cufftResult cufftExecZ2D(cufftHandle plan, double2 *in, double *out) {
    return __transform(plan, CUFFT_Z2D, in, out);
}
