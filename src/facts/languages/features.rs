//! The questions about a language whose answer is yes or no.

/// A language names those that hold for it, and takes the rest from [`Features::NONE`].
pub struct Features {
    // Values.
    /// Any value can stand for a condition.
    pub has_truthiness: bool,
    /// `x == True` holds for 1 as well, so it is read as a plain condition.
    pub booleans_are_numbers: bool,
    /// A member that is not called, such as `length`, may be one of the vocabulary's idioms.
    pub has_computed_properties: bool,
    /// A record's field still holds what its literal gave it. Elsewhere that is trusted only in a table's row.
    pub records_are_plain_data: bool,
    /// A value can be matched against a pattern that binds variables.
    pub has_patterns: bool,
    /// `map` and its like do nothing until something consumes them.
    pub has_lazy_iterators: bool,
    /// A callback may run after the test has ended, when its failure is lost.
    pub has_promises: bool,

    // Statements.
    /// The first assignment to a variable declares it.
    pub assignment_declares: bool,
    /// An assignment inside an expression gives the value that it assigns.
    pub assignment_has_value: bool,
    pub returns_last_expression: bool,
    /// A definition under a top-level `if` or `try` belongs to the module.
    pub defines_in_branches: bool,

    // Errors.
    /// A call gives its error as one of several results.
    pub returns_errors: bool,
    /// A failure is a value, which is lost unless the test looks at it.
    pub errors_are_values: bool,
    /// Assigning a call's last result to `_` throws its failure away.
    pub underscore_discards_errors: bool,

    // Classes.
    /// Methods are written inside their type, so a call on an instance leads to them.
    pub has_classes: bool,
    /// A method reaches its receiver as `this`, which is not among its parameters.
    pub has_implicit_this: bool,
    /// A class serves as a module: its methods are imported, and call each other, by their bare names.
    pub functions_live_in_classes: bool,
    pub tests_inherit_helpers: bool,

    // Modules.
    /// The files of a folder share their names without importing each other.
    pub folders_are_packages: bool,
    /// What a module's path means depends on the file that holds it, and not only on its folder.
    pub paths_start_at_the_file: bool,
    /// An import that names nothing in a module may still be one function of it.
    pub has_default_exports: bool,
    /// A library is known by the name of its module, whatever an import calls it.
    pub imports_are_qualified: bool,

    // Tests.
    /// An assertion is shown as the whole statement that it is in.
    pub assertions_are_statements: bool,
    /// A fluent assertion may end without a call, as in `expect(a).to.be.true`.
    pub asserts_with_properties: bool,
    /// A test's title is an expression, so one test in the source can have many titles when it runs.
    pub titles_are_values: bool,
    /// A mark can be kept in a variable, or wrapped in a function.
    pub marks_are_values: bool,
    /// A test's parameter names the function that provides it.
    pub parameters_are_fixtures: bool,
    /// A module to mock is named as an import would name it.
    pub mocks_modules_by_path: bool,
}

impl Features {
    pub const NONE: Self = Self {
        has_truthiness: false,
        booleans_are_numbers: false,
        has_computed_properties: false,
        records_are_plain_data: false,
        has_patterns: false,
        has_lazy_iterators: false,
        has_promises: false,
        assignment_declares: false,
        assignment_has_value: false,
        returns_last_expression: false,
        defines_in_branches: false,
        returns_errors: false,
        errors_are_values: false,
        underscore_discards_errors: false,
        has_classes: false,
        has_implicit_this: false,
        functions_live_in_classes: false,
        tests_inherit_helpers: false,
        folders_are_packages: false,
        paths_start_at_the_file: false,
        has_default_exports: false,
        imports_are_qualified: false,
        assertions_are_statements: false,
        asserts_with_properties: false,
        titles_are_values: false,
        marks_are_values: false,
        parameters_are_fixtures: false,
        mocks_modules_by_path: false,
    };
}
