// cuRAND's generators.

//: curandGenerator_t curandGenerator_st
struct curandGenerator_st { int side; };
typedef curandGenerator_st *curandGenerator_t;

//: curandCreateGenerator
curandStatus_t curandCreateGenerator(curandGenerator_t *generator, ...) {
    *generator = __ir::ALLOCATE<curandGenerator_t>(sizeof(curandGenerator_st), 0);
    (*generator)->side = __on_device;
    return CURAND_STATUS_SUCCESS;
}

//: curandSetPseudoRandomGeneratorSeed curandSetGeneratorOffset curandSetStream
curandStatus_t $(...) { return CURAND_STATUS_SUCCESS; }

//: curandGenerate curandGenerateUniform curandGenerateUniformDouble curandGenerateNormal
//: curandGenerateNormalDouble curandGenerateLogNormal curandGenerateLogNormalDouble
template <class T> curandStatus_t $(curandGenerator_t generator, T *numbers, size_t count, ...) {
    __array(1, __writes, numbers, count, generator ? generator->side : __on_either);
    return CURAND_STATUS_SUCCESS;
}
