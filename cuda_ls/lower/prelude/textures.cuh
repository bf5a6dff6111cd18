// Textures and surfaces. What they hold is unknown, and they have no bounds to pass.

//: cudaTextureReadMode cudaReadModeElementType cudaReadModeNormalizedFloat
enum cudaTextureReadMode { cudaReadModeElementType, cudaReadModeNormalizedFloat };

//: texture
template <class T, int Dimensions = 1, int Mode = cudaReadModeElementType> struct texture {
    int normalized, filterMode, addressMode[3];
};

//: tex1Dfetch tex1D tex2D tex3D tex1DLayered tex2DLayered texCubemap tex1DLod tex2DLod tex3DLod tex2Dgather
template <class T, class... Coordinates> T $(cudaTextureObject_t object, Coordinates... at) {
    return __ir::UNKNOWN<T>(object, at...);
}
template <class T, int Dimensions, class... Coordinates>
T $(const texture<T, Dimensions, cudaReadModeElementType> &reference, Coordinates... at) {
    return __ir::UNKNOWN<T>(&reference, at...);
}

//: surf1Dread surf2Dread surf3Dread
template <class T, class... Coordinates> T $(cudaSurfaceObject_t object, Coordinates... at) {
    return __ir::UNKNOWN<T>(__ir::UNKNOWN<int>(), at...);
}
template <class T, class... Coordinates> void $(T *result, cudaSurfaceObject_t object, Coordinates... at) {
    *result = __ir::UNKNOWN<T>(__ir::UNKNOWN<int>(), at...);
}

//: surf1Dwrite surf2Dwrite surf3Dwrite surf2DLayeredwrite
template <class T> void $(T value, ...) {}
