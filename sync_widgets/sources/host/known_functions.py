"""Effect summaries of library functions, by name: which read, write or alias an array."""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


METADATA_ATTRIBUTES = _names("shape size ndim dtype nbytes itemsize strides flags")
READING_METHODS = _names(
    """all any argmax argmin argpartition argsort astype choose clip compress conj conjugate copy
    cumprod cumsum dot dump dumps flatten item max mean min nonzero prod repeat round searchsorted
    std sum take tobytes tofile tolist trace var hex"""
)
WRITING_METHODS = _names("fill sort partition put setfield")
# On a contiguous array these return a view of all of it, and read nothing.
RESHAPES = _names("reshape ravel view squeeze transpose swapaxes cast")
# Their accesses are known from the driver calls that they make.
TRANSFERS = _names("copy_to_host copy_to_device get set asnumpy to_device synchronize")
DEVICE_TO_HOST_COPIES = _names("copy_to_host get asnumpy")

NUMPY_METADATA_ONLY = _names(
    """shape size ndim empty_like zeros_like ones_like full_like result_type shares_memory
    may_share_memory iscomplexobj isrealobj isscalar can_cast isfortran iterable byte_bounds
    common_type"""
)
NUMPY_VIEWS = RESHAPES | _names(
    """asarray asanyarray ascontiguousarray asfortranarray atleast_1d atleast_2d atleast_3d split
    array_split hsplit vsplit dsplit moveaxis rollaxis expand_dims broadcast_to flip fliplr flipud
    frombuffer real imag diagonal as_strided sliding_window_view ndarray nditer ndenumerate
    from_dlpack require unstack rot90 permute_dims matrix_transpose as_array"""
)
NUMPY_WRITES_FIRST = _names("copyto shuffle")
NUMPY_WRITES_PART_OF_FIRST = _names("put place putmask put_along_axis fill_diagonal at")

NUMPY_TARGET_KEYWORDS = ("dst", "a", "arr", "x")

# In the standard library, functions and methods with these names read a buffer, or fill it.
STANDARD_READERS = _names(
    """write sendall crc32 adler32 update compress b64encode hexlify unpack dump dumps mean fmean
    median fsum openssl_md5 openssl_sha1 openssl_sha256 openssl_sha512 blake2b"""
)
STANDARD_WRITERS = _names("readinto readinto1 recv_into")

BUILTINS_THAT_READ = _names(
    "sum min max any all abs round float int bool complex str repr format print bytes bytearray pow"
)
BUILTINS_METADATA_ONLY = _names("len isinstance issubclass type id hasattr callable range slice")
BUILTINS_THAT_ITERATE = _names("zip enumerate reversed iter list tuple set frozenset sorted dict")

# These hold on to their arguments and read none.
STORING_MODULES = _names("collections _collections queue _queue weakref types dataclasses")
# These pass their arguments on to a function.
FORWARDING_MODULES = _names("threading concurrent functools _functools itertools contextlib timeit")
