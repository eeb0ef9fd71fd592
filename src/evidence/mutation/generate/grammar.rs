//! What the tree-sitter grammars of Python, JavaScript, Go and Java call things, and what replaces what.

use crate::facts::Language;
use crate::model::mutation::Operator;

pub const FUNCTIONS: &[&str] = &[
    "function_definition",
    "function_declaration",
    "generator_function_declaration",
    "function_expression",
    "generator_function",
    "arrow_function",
    "method_definition",
    "method_declaration",
    "constructor_declaration",
];
pub const CLASSES: &[&str] =
    &["class_definition", "class_declaration", "abstract_class_declaration", "enum_declaration", "record_declaration"];
pub const BINARY: &[&str] = &["binary_operator", "boolean_operator", "comparison_operator", "binary_expression"];
pub const UNARY: &[&str] = &["not_operator", "unary_operator", "unary_expression"];
pub const UPDATES: &[&str] = &[
    "augmented_assignment",
    "augmented_assignment_expression",
    "assignment_expression",
    "assignment_statement",
    "update_expression",
    "inc_statement",
    "dec_statement",
];
pub const CALLS: &[&str] =
    &["call", "call_expression", "method_invocation", "new_expression", "object_creation_expression"];
pub const BRANCHES: &[&str] = &["if_statement", "elif_clause", "ternary_expression"];
pub const INTEGERS: &[&str] = &["integer", "number", "int_literal", "decimal_integer_literal"];

/// Types, patterns, declarations and assertions: nothing that runs, or nothing that a switch may enter.
pub const OPAQUE: &[&str] = &[
    "ERROR",
    "type",
    "type_annotation",
    "type_arguments",
    "type_parameters",
    "type_alias_declaration",
    "type_alias_statement",
    "type_declaration",
    "literal_type",
    "array_type",
    "interface_declaration",
    "ambient_declaration",
    "enum_assignment",
    "case_pattern",
    "switch_label",
    "annotation",
    "decorator",
    "import_statement",
    "assert_statement",
    "format_specifier",
];

pub fn swaps(language: Language, operator: &str) -> (Operator, &'static [&'static str]) {
    use Operator::{Arithmetic, Comparison, Logical};
    match operator {
        "and" => (Logical, &["or"]),
        "or" => (Logical, &["and"]),
        "&&" => (Logical, &["||"]),
        "||" => (Logical, &["&&"]),
        "==" => (Comparison, &["!="]),
        "!=" => (Comparison, &["=="]),
        "===" => (Comparison, &["!=="]),
        "!==" => (Comparison, &["==="]),
        "<" => (Comparison, &["<=", ">="]),
        "<=" => (Comparison, &["<", ">"]),
        ">" => (Comparison, &[">=", "<="]),
        ">=" => (Comparison, &[">", "<"]),
        "is" => (Comparison, &["is not"]),
        "is not" => (Comparison, &["is"]),
        "in" if language == Language::Python => (Comparison, &["not in"]),
        "not in" => (Comparison, &["in"]),
        "+" => (Arithmetic, &["-"]),
        "-" => (Arithmetic, &["+"]),
        "*" => (Arithmetic, &["/"]),
        "/" | "//" | "%" | "**" => (Arithmetic, &["*"]),
        "<<" => (Arithmetic, &[">>"]),
        ">>" | ">>>" => (Arithmetic, &["<<"]),
        "&" => (Arithmetic, &["|"]),
        "|" | "^" => (Arithmetic, &["&"]),
        "+=" => (Arithmetic, &["-="]),
        "-=" => (Arithmetic, &["+="]),
        "*=" => (Arithmetic, &["/="]),
        "/=" | "//=" | "%=" => (Arithmetic, &["*="]),
        "|=" => (Arithmetic, &["&="]),
        "&=" => (Arithmetic, &["|="]),
        "++" => (Arithmetic, &["--"]),
        "--" => (Arithmetic, &["++"]),
        _ => (Arithmetic, &[]),
    }
}

/// The emptiest value of a return type, which Python and JavaScript do not have to declare.
pub fn empty_value(language: Language, written_type: &str) -> Option<&'static str> {
    let is_one_of = |prefixes: &[&str]| prefixes.iter().any(|prefix| written_type.starts_with(prefix));
    let is_sized = |name: &str| written_type.trim_end_matches(char::is_numeric) == name;
    match (language, written_type) {
        (Language::Python, _) => Some("None"),
        (Language::JavaScript, _) => Some("undefined"),
        (_, "bool" | "boolean") => Some("false"),
        (_, "string" | "String") => Some("\"\""),
        (_, "byte" | "rune" | "long" | "short" | "double" | "char") => Some("0"),
        _ if ["int", "uint", "float"].into_iter().any(is_sized) => Some("0"),
        (Language::Go, "error" | "any") => Some("nil"),
        (Language::Go, _) => is_one_of(&["*", "[]", "map[", "func("]).then_some("nil"),
        (_, "" | "void") => None,
        _ => Some("null"),
    }
}
