#include "experiments/labeling/label_key.h"

#include <ctype.h>
#include <math.h>

#include "core/base/string_buffer.h"
#include "experiments/labeling/normalize.h"

constexpr char DIGITS[] = "0123456789";
// What pandas, R, SQL, JavaScript and spreadsheets write for a missing value, without case.
static const char *const MISSING_MARKERS[] = {
    "na",       "n/a",     "n.a.",      "n.a",    "<na>",    "#na",     "#n/a",
    "#n/a n/a", "#nv",     "nan",       "-nan",   "np.nan",  "nat",     "pd.na",
    "null",     "(null)",  "<null>",    "none",   "<none>",  "\\n",     "1.#ind",
    "-1.#ind",  "1.#qnan", "-1.#qnan",  "#null!", "#ref!",   "#value!", "#name?",
    "#num!",    "#div/0!", "undefined", "nil",    "-",       "--",      "\u2013",
    "\u2014",   "??",      "???",       ".",      "#spill!", "#calc!",  "#error!"};
// The markers that are also plausible class names.
static const char *const AMBIGUOUS_MARKERS[] = {".",  "none", "nil", "undefined", "nat",   "-",
                                                "--", "??",   "???", "\u2013",    "\u2014"};

static bool is_listed(const char *key, const char *const *list, int count) {
    for (int index = 0; index < count; index++) {
        if (string_equals(key, list[index])) {
            return true;
        }
    }
    return false;
}

bool label_key_is_missing(const char *key) {
    // LibreOffice numbers its errors, as in "Err:502".
    return !*key || string_starts_with(key, "err:5") ||
           is_listed(key, MISSING_MARKERS, COUNT_OF(MISSING_MARKERS));
}

// Rewrites "1.0", "1,0" and "1.000e+00" as "1". Leading zeros, other fractions and codes such as
// "1e3" stay.
static const char *remove_zero_fraction(const char *text, AllocationList *allocations) {
    const char *digits = text + (*text == '-');
    const char *point = digits + strspn(digits, DIGITS);
    if (point == digits) {
        return text;
    }
    size_t zero_count = *point == '.' || *point == ',' ? strspn(point + 1, "0") : 0;
    bool is_thousands_separator = *point == ',' && zero_count == 3;
    if (zero_count > 0 && point[1 + zero_count] == '\0' && !is_thousands_separator) {
        return allocation_list_add(allocations, string_format("%.*s", (int)(point - text), text));
    }
    char *end;
    double value = strtod(text, &end);
    bool has_exponent = strstr(text, "e+") || (*point == '.' && strchr(text, 'e'));
    if (has_exponent && *end == '\0' && value == trunc(value) && fabs(value) < 1e15) {
        return allocation_list_add(allocations, string_format("%.0f", value));
    }
    return text;
}

const char *label_key_compute(const char *spelling, AllocationList *allocations) {
    const char *folded = normalize_fold_case(spelling, allocations);
    if (!folded) {
        return nullptr;
    }
    const char *key = remove_zero_fraction(folded, allocations);
    return string_equals(key, "-0") ? "0" : key;
}

bool label_key_is_ambiguous_marker(const char *key) {
    return is_listed(key, AMBIGUOUS_MARKERS, COUNT_OF(AMBIGUOUS_MARKERS));
}

bool label_key_is_skip(const char *key) {
    return string_equals(key, "?");
}

bool label_key_is_number(const char *key) {
    const char *digits = key + (*key == '-');
    const char *end = digits + strspn(digits, DIGITS);
    if (end > digits && *end == '.') {
        end += 1 + strspn(end + 1, DIGITS);
    }
    return end > digits && isdigit((unsigned char)end[-1]) && *end == '\0';
}
