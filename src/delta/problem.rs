//! What can be wrong with one MERGE, before the dialect decides how much it matters.

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Fault {
    Header,
    MissingAnd,
    BrokenCondition,
    StrayInSet,
    ForeignTail,
    ActionForClause,
    ClauseOrder,
    NoWhen,
    UnconditionalNotLast,
    InsertShape,
    InsertCount,
    AliasColumns,
    Lexical,
    BuilderArgument,
    DuplicateSet,
    DuplicateInsert,
    NestedInsert,
    SubqueryInCondition,
    AggregateOrWindow,
    NondeterministicCondition,
    WrongSide,
    SetSourceColumn,
    SourceSyntax,
    UnknownAlias,
    UnknownColumn,
    FeedIncomplete,
    OnUnlinked,
    SelfComparison,
    OrEscapesKey,
    AndInSet,
    BySourceUnscoped,
    NullComparison,
    FilterInOn,
    SelfAssignment,
    UnreachableClause,
    SwappedValues,
    KeyNotInserted,
    NotExecuted,
    NotChecked,
    /// None of the statement, or of its file, could be read.
    Unread,
    ShortRetention,
}

/// Where a problem is certain to be one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    EveryEngine,
    Spark,
    /// Seen on open-source Delta, and not verified on Databricks.
    OpenSource,
    Doubt,
}

pub const SYNTAX_ERROR: &str = "Spark answers PARSE_SYNTAX_ERROR.";

#[derive(Debug, Clone)]
pub struct Problem {
    pub fault: Fault,
    /// A byte of the host file.
    pub at: usize,
    pub message: String,
    /// The code at fault.
    pub code: String,
    /// What the engine does with it.
    pub answer: String,
    /// The corrected clause.
    pub fix: Option<String>,
    pub scope: Scope,
}

impl Problem {
    pub fn new(fault: Fault, at: usize, code: impl Into<String>, message: impl Into<String>) -> Self {
        let (code, message) = (code.into(), message.into());
        Self { fault, at, message, code, answer: String::new(), fix: None, scope: Scope::Spark }
    }

    pub fn not_checked(at: usize, code: impl Into<String>, why: &str) -> Self {
        Self::new(Fault::NotChecked, at, code, format!("not checked: {why}"))
    }

    pub fn answer(self, answer: impl Into<String>) -> Self {
        Self { answer: answer.into(), ..self }
    }

    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }

    pub fn scope(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }
}
