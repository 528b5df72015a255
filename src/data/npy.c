// NumPy's .npy format: a magic string, a version, the length of a header, a Python dictionary, then the elements.
#include "data/formats.h"

#include <inttypes.h>

static const char MAGIC[] = "\x93NUMPY";
constexpr size_t MAGIC_LENGTH = sizeof MAGIC - 1;

typedef struct {
    char type; // NumPy's letter: b, i, u or f
    int size;
    bool big_endian, column_major;
    Shape shape;
} Header;

static uint64_t read_bits(const char *bytes, int size, bool big_endian) {
    uint64_t bits = 0;
    for (int k = 0; k < size; k++) {
        bits = bits << 8 | (unsigned char)bytes[big_endian ? k : size - 1 - k];
    }
    return bits;
}

static double read_element(const Header *header, const char *bytes) {
    union {
        uint64_t bits;
        double wide;
    } element = {read_bits(bytes, header->size, header->big_endian)};
    int unused = 64 - 8 * header->size;
    if (header->type != 'f') {
        return header->type == 'i' ? (double)((int64_t)(element.bits << unused) >> unused) : (double)element.bits;
    }
    union {
        uint32_t bits;
        float number;
    } single = {(uint32_t)element.bits};
    union {
        uint16_t bits;
        _Float16 number;
    } half = {(uint16_t)element.bits};
    if (header->size == 2) {
        return (double)half.number;
    }
    return header->size == 4 ? single.number : element.wide;
}

// The text of the pattern's first group, or null.
static char *find(const char *pattern, const char *text) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : nullptr;
}

static bool parse_header(Diag *diag, const char *path, const char *text, Header *out) {
    g_autofree char *type = find("'descr': *'([<>|=](b1|[iu][1248]|f[248]))'", text);
    g_autofree char *order = find("'fortran_order': *(True|False)", text);
    g_autofree char *extents = find("'shape': *\\(((\\d{1,18},? *)*)\\)", text);
    if (!order || !extents) {
        return FAIL(diag, NO_SPAN, "%s is damaged: its header cannot be read", path);
    }
    if (!type) {
        return FAIL(diag, NO_SPAN, "%s holds something other than real numbers or truth values", path) ||
               MEND(diag, "in NumPy, save `array.astype(float)`; save a table as CSV");
    }
    *out =
        (Header){.type = type[1], .size = type[2] - '0', .big_endian = type[0] == '>', .column_major = *order == 'T'};
    for (char *at = extents; *at; at += strspn(at, ", ")) {
        if (out->shape.rank == MAX_RANK) {
            return FAIL(diag, NO_SPAN, "%s holds an array of more than %d axes, which is the limit", path, MAX_RANK);
        }
        out->shape.dim[out->shape.rank++] = g_ascii_strtoll(at, &at, 10);
    }
    return shape_check_size(diag, &out->shape);
}

bool npy_read(Diag *diag, const char *path, Slice bytes, Value *out) {
    size_t length = slice_length(bytes);
    if (length < MAGIC_LENGTH + 6 || memcmp(bytes.start, MAGIC, MAGIC_LENGTH) != 0) {
        return FAIL(diag, NO_SPAN, "%s is not a NumPy array file", path);
    }
    int version = (unsigned char)bytes.start[MAGIC_LENGTH], length_size = version == 1 ? 2 : 4;
    if (version < 1 || version > 3) {
        return FAIL(diag, NO_SPAN, "%s has version %d of the .npy format; nabla reads 1 to 3", path, version);
    }
    size_t start = MAGIC_LENGTH + 2 + length_size;
    size_t header_length = MIN(read_bits(bytes.start + MAGIC_LENGTH + 2, length_size, false), length - start);
    g_autofree char *text = g_strndup(bytes.start + start, header_length);
    Header header;
    if (!parse_header(diag, path, text, &header)) {
        return false;
    }
    const char *elements = bytes.start + start + header_length;
    int64_t count = shape_size(&header.shape), held = (bytes.end - elements) / header.size;
    if (held != count) {
        return FAIL(diag, NO_SPAN, "%s %s: its header promises %" PRId64 " numbers, and it has room for %" PRId64, path,
                    held < count ? "was cut short" : "holds more than one array", count, held);
    }
    Array *array = array_new(diag, header.shape);
    if (!array) {
        return false;
    }
    array->truth = header.type == 'b';
    int64_t index[MAX_RANK] = {};
    for (int64_t i = 0; i < count; i++) {
        int64_t position = header.column_major ? 0 : i;
        if (header.column_major) {
            for (int k = header.shape.rank - 1; k >= 0; k--) {
                position = position * header.shape.dim[k] + index[k];
            }
            shape_next_index(&header.shape, index);
        }
        array->data[i] = read_element(&header, elements + position * header.size);
    }
    *out = value_array(array);
    return true;
}

bool npy_write(Diag *diag, Value value, GString *out) {
    if (!value_is_numbers(value)) {
        return FAIL(diag, NO_SPAN, "a .npy file holds one array, but this is %s", value_describe(value).text) ||
               MEND(diag, "save a table as .csv or its matrix(d) as .npy; .json holds any data");
    }
    Shape shape = value_shape(value);
    bool truth = value.kind == VALUE_ARRAY ? value.array->truth : value.truth;
    const char *number_type = G_BYTE_ORDER == G_LITTLE_ENDIAN ? "<f8" : ">f8";
    g_autoptr(GString) header = g_string_new(nullptr);
    g_string_printf(header, "{'descr': '%s', 'fortran_order': False, 'shape': (", truth ? "|b1" : number_type);
    for (int k = 0; k < shape.rank; k++) {
        g_string_append_printf(header, "%" PRId64 ", ", shape.dim[k]);
    }
    g_string_append(header, ")}");
    // The elements start at a multiple of 64 bytes.
    g_string_append_printf(header, "%*s\n", (int)(63 - (MAGIC_LENGTH + 4 + header->len) % 64), "");
    g_string_append(out, MAGIC);
    g_string_append_len(out, (char[]){1, 0, (char)header->len, (char)(header->len >> 8)}, 4);
    g_string_append(out, header->str);
    const double *numbers = value_data(&value);
    int64_t count = shape_size(&shape);
    for (int64_t i = 0; truth && i < count; i++) {
        g_string_append_c(out, numbers[i] != 0);
    }
    g_string_append_len(out, (const char *)numbers, truth ? 0 : count * sizeof *numbers);
    return true;
}
