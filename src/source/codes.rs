//! The mistakes that reading a manifest can find.

crate::diagnostic::codes! {
    FILE_UNREADABLE = Fatal "file-unreadable",
        "A file that the manifest names cannot be read. A relative path starts at the file that holds it.";
    FILE_OUTSIDE = Fatal "file-outside",
        "With `--confine DIR`, a file lies outside that folder, under `.git`, among the secrets or in an output folder. \
         Links are followed.";
    FILE_ENCODING = Fatal "file-encoding",
        "A manifest, module or template is not text. UTF-8 and UTF-16 are read, with or without a byte order mark.";
    YAML_SYNTAX = Fatal "yaml-syntax", "The file is not one YAML or JSON document with text keys and no tags.";
    API_VERSION = Fatal "api-version", "A manifest or module must start with `apiVersion: swc/v1`.";
    KEY_DUPLICATE = Fatal "key-duplicate", "A map holds one key twice. Most YAML readers let the second win silently.";
    KEY_UNKNOWN = Fatal "key-unknown", "The key means nothing here, so its value would be ignored.";
    KEY_MISSING = Fatal "key-missing", "A setting that has no default is not given in any layer.";
    VALUE_INVALID = Fatal "value-invalid", "A value is not of the kind or form that its key takes.";
    NUL_CHARACTER = Fatal "nul-character", "No unit, argument or variable can hold a NUL. Copy binary files with `source`.";
    INCLUDE_CYCLE = Fatal "include-cycle", "A file includes itself, directly or through others.";
    EXPRESSION_INVALID = Fatal "expression-invalid",
        "A `${{ }}` expression cannot be parsed or evaluated. Write `${{ '${{' }}` for the characters themselves.";
    EXPRESSION_UNMARKED = Warning "expression-unmarked",
        "A text names one of the manifest's values in `{{ }}` or `${ }`. Only `${{ }}` is evaluated, so the braces \
         reach the node.";
    NAME_UNKNOWN = Fatal "name-unknown",
        "An expression uses a name that is not in scope. Cluster settings and a node's `pools`, `role`, `init`, \
         `addresses` and `podRanges` see only top-level `vars` and `cluster.name`.";
    BOOT_VALUE_MISPLACED = Fatal "boot-value-misplaced",
        "A secret, or a fact that only the machine knows, is used where the compiler needs the value itself: in a \
         path, a range or a unit's text, or under a filter or comparison.";
    LIMIT_EXCEEDED = Fatal "limit-exceeded", "The input is past one of the stated limits on size, depth or work.";
}
