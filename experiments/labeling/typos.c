// Without a dictionary, the evidence is the kind of edit. Edits that rarely turn one word into
// another (punctuation, plurals, transposed or doubled letters) count at any label counts. The
// others need a longer word and a rare spelling, so that horse/house and cat/cart stay distinct.
#include "experiments/labeling/typos.h"

#include <string.h>
#include <utf8proc.h>

#include "core/base/string_buffer.h"

constexpr int MIN_WORD_LENGTH = 3;
constexpr int MIN_LENGTH_FOR_INNER_EDIT = 5;
constexpr int MIN_LENGTH_FOR_ANY_EDIT = 7;
constexpr int MIN_LENGTH_TO_IGNORE_ACCENTS = 5;

// Usual class names that are one such edit from another. Two of these are never a typo.
constexpr char KNOWN_WORDS[] =
    " angel angle battle bead beak bottle brain bran bread break breast beast butter batter"
    " cane crane cattle castle coast coat desert dessert"
    " heroin heron hose horse house lion loin money monkey packet pocket racket rocket"
    " plain plan planet plant shirt short shirts shorts skirts snack sack spring string"
    " trail trial tail track trick truck waking walking ";

static bool is_known_word(const char *name) {
    AUTO_FREE char *padded_name = string_format(" %s ", name);
    return !strchr(name, ' ') && strstr(KNOWN_WORDS, padded_name);
}

static bool is_one_of(int32_t character, const char *characters) {
    return character > 0 && character < 0x80 && strchr(characters, character);
}

static bool is_digit(int32_t character) {
    return character >= '0' && character <= '9';
}

static bool is_letter(int32_t character) {
    // Excludes ideographs and syllables, each of which is a word or much of one.
    return utf8proc_category(character) == UTF8PROC_CATEGORY_LL;
}

// The signs and points of "-1", "A-", "1.1" and ".5" are part of the name.
static bool is_separator(int32_t previous, int32_t character, int32_t next, bool is_quoted) {
    if (character == '\'') { // a quote, but not the prime of "b'"
        return is_quoted;
    }
    if (is_digit(next) && (is_digit(previous) || !previous)) {
        return false;
    }
    return is_one_of(character, " _.,;:!?\"`/\\") || (character == '-' && previous && next);
}

// Removes the HTML tags and Markdown emphasis that pasted text keeps. The star of "a*" stays.
static const char *remove_markup(const char *name, AllocationList *allocations) {
    char *plain = ALLOCATION_LIST_NEW(allocations, char, strlen(name) + 1);
    size_t length = 0;
    for (const char *cursor = name; *cursor; cursor++) {
        if (*cursor == '<' && strstr(name, "</") && strchr(cursor, '>')) {
            cursor = strchr(cursor, '>');
        } else if (string_starts_with(cursor, "&nbsp;")) {
            cursor = strchr(cursor, ';');
        } else if (*cursor != '*' || *name != '*') {
            plain[length++] = *cursor;
        }
    }
    return plain;
}

TypoCandidate typo_create_candidate(const char *folded_name, int label_count,
                                    AllocationList *allocations) {
    const utf8proc_uint8_t *name =
        (const utf8proc_uint8_t *)remove_markup(folded_name, allocations);
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the options are bit flags
    constexpr utf8proc_option_t options = UTF8PROC_NULLTERM | UTF8PROC_DECOMPOSE;
    utf8proc_ssize_t input_length = utf8proc_decompose(name, 0, nullptr, 0, options);
    int32_t *characters = ALLOCATION_LIST_NEW(allocations, int32_t, input_length + 1);
    bool *starts_word = ALLOCATION_LIST_NEW(allocations, bool, input_length + 1);
    utf8proc_decompose(name, 0, characters, input_length, options);
    int length = 0;
    int32_t previous = 0;
    starts_word[0] = true;
    for (int index = 0; index < input_length; index++) {
        int32_t character = characters[index];
        bool is_accent = character >= 0x300 && character < 0x370;
        if (is_separator(previous, character, characters[index + 1], *name == '\'')) {
            starts_word[length] = true;
        } else if (!is_accent || input_length < MIN_LENGTH_TO_IGNORE_ACCENTS) {
            characters[length++] = character;
        }
        previous = character;
    }
    characters[length] = 0;
    return (TypoCandidate){
        .characters = characters,
        .starts_word = starts_word,
        .length = length,
        .label_count = label_count,
        .is_known_word = is_known_word(folded_name),
    };
}

// The run of letters around one character of a name.
typedef struct {
    const int32_t *letters;
    int length;
    int edit_index;
} Word;

static Word find_word(const TypoCandidate *name, int index) {
    int start = index;
    while (!name->starts_word[start] && is_letter(name->characters[start - 1])) {
        start--;
    }
    int end = index + 1;
    while (end < name->length && !name->starts_word[end] && is_letter(name->characters[end])) {
        end++;
    }
    return (Word){
        .letters = name->characters + start, .length = end - start, .edit_index = index - start};
}

// Roman numerals with a grade (iiia), sizes (xxl) and ratings (aaa) differ by single letters.
static bool is_code(Word word) {
    static const char *const alphabets[] = {"ivxabc", "xsml"};
    for (int index = 0; index < COUNT_OF(alphabets); index++) {
        int length = 0;
        while (length < word.length && is_one_of(word.letters[length], alphabets[index])) {
            length++;
        }
        if (length == word.length) {
            return true;
        }
    }
    return false;
}

static bool have_equal_suffixes(const TypoCandidate *first, int first_index,
                                const TypoCandidate *second, int second_index) {
    int length = first->length - first_index;
    return length >= 0 && length == second->length - second_index &&
           memcmp(first->characters + first_index, second->characters + second_index,
                  length * sizeof(int32_t)) == 0;
}

static bool are_adjacent_keys(int32_t first, int32_t second) {
    static constexpr char keys[] = "qwertyuiop asdfghjkl zxcvbnm";
    if (!is_one_of(first, keys)) {
        return false;
    }
    const char *key = strchr(keys, first);
    return key[1] == second || (key > keys && key[-1] == second);
}

static bool is_likely_substitution(Word word, int32_t replacement) {
    int32_t original = word.letters[word.edit_index];
    if (word.edit_index == 0 || word.length < MIN_LENGTH_FOR_INNER_EDIT) {
        return false;
    }
    if (word.edit_index == word.length - 1) { // gradeA and gradeB, or handL and handR
        return abs(original - replacement) > 1 && are_adjacent_keys(original, replacement) &&
               original != 'a' && replacement != 'a';
    }
    return word.length > MIN_LENGTH_FOR_INNER_EDIT || are_adjacent_keys(original, replacement);
}

// `word` has one letter more than the other spelling, at its edit index.
static bool is_likely_insertion(Word word, bool is_rare) {
    int index = word.edit_index;
    bool is_last = index == word.length - 1;
    bool is_doubled = index > 0 && word.letters[index] == word.letters[index - 1];
    if (is_doubled || (is_last && word.letters[index] == 's')) {
        return word.length > MIN_WORD_LENGTH;
    }
    if (!is_rare || (index == 0 && word.letters[0] == 'a')) { // typical and atypical
        return false;
    }
    bool is_inner = index > 0 && !is_last;
    return word.length >= (is_inner ? MIN_LENGTH_FOR_INNER_EDIT : MIN_LENGTH_FOR_ANY_EDIT);
}

static bool has_suffix_at(const TypoCandidate *name, int index, const char *suffix) {
    for (; *suffix; suffix++) {
        if (name->characters[index] != *suffix) {
            return false;
        }
        index++;
    }
    return index == name->length;
}

bool typo_is_likely(const TypoCandidate *first, const TypoCandidate *second) {
    const TypoCandidate *longer = first->length >= second->length ? first : second;
    const TypoCandidate *shorter = longer == first ? second : first;
    if (longer->length > shorter->length + 2 || shorter->length == 0 ||
        (first->is_known_word && second->is_known_word)) {
        return false;
    }
    int index = 0;
    while (index < shorter->length && longer->characters[index] == shorter->characters[index]) {
        index++;
    }
    if (index == longer->length) {
        return true;
    }
    if (!is_letter(longer->characters[index])) {
        return false;
    }
    Word word = find_word(longer, index);
    if (word.length < MIN_WORD_LENGTH || is_code(word)) {
        return false;
    }
    if (has_suffix_at(longer, index, "es") && index == shorter->length) {
        return word.edit_index >= MIN_WORD_LENGTH &&
               is_one_of(word.letters[word.edit_index - 1], "hosxz");
    }
    if (has_suffix_at(longer, index, "ies") && has_suffix_at(shorter, index, "y")) {
        return true;
    }
    bool is_rare = 2 * MIN(first->label_count, second->label_count) <=
                   MAX(first->label_count, second->label_count);
    if (longer->length > shorter->length) {
        return have_equal_suffixes(longer, index + 1, shorter, index) &&
               is_likely_insertion(word, is_rare);
    }
    int32_t replacement = shorter->characters[index];
    if (!is_letter(replacement)) {
        return false;
    }
    if (have_equal_suffixes(longer, index + 1, shorter, index + 1)) {
        return is_rare && is_likely_substitution(word, replacement);
    }
    return longer->characters[index + 1] == replacement &&
           shorter->characters[index + 1] == longer->characters[index] &&
           have_equal_suffixes(longer, index + 2, shorter, index + 2);
}

static Hash hash_characters(const int32_t *characters, int length) {
    return hash_bytes((Hash){}, characters, length * sizeof *characters);
}

// An insertion, a substitution or a transposition vanishes when at most one character is deleted
// from each name. A plural vanishes with its ending.
int typo_compute_keys(const TypoCandidate *name, Hash keys[static TYPO_MAX_KEY_COUNT]) {
    constexpr int MAX_LENGTH = TYPO_MAX_KEY_COUNT - 4;
    int key_count = 0;
    // Deletions take quadratic time, so longer names share one key, also with their neighbors.
    if (name->length > MAX_LENGTH - 2) {
        keys[key_count++] = (Hash){};
    }
    if (name->length > MAX_LENGTH) {
        return key_count;
    }
    keys[key_count++] = hash_characters(name->characters, name->length);
    if (name->length > 2 && has_suffix_at(name, name->length - 2, "es")) {
        keys[key_count++] = hash_characters(name->characters, name->length - 2);
        keys[key_count++] = hash_characters(name->characters, name->length - 3);
    }
    int32_t shortened[MAX_LENGTH];
    memcpy(shortened, name->characters + 1, name->length * sizeof *shortened);
    for (int index = 0; index < name->length; index++) {
        keys[key_count++] = hash_characters(shortened, name->length - 1);
        shortened[index] = name->characters[index];
    }
    return key_count;
}
