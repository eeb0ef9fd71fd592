//! Conditions that a table's rows are held to: CHECK, NOT NULL and a pipeline's expectations.

use super::merge::{Code, Expr, Form, IS_NOT_NULL};

/// What becomes of a row that fails the condition, from the mildest to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Force {
    /// The statement takes the guard away.
    Lifted,
    Counts,
    Drops,
    Fails,
}

impl Force {
    pub fn effect(self) -> &'static str {
        match self {
            Self::Lifted => "is not checked",
            Self::Counts => "is only counted",
            Self::Drops => "is dropped",
            Self::Fails => "fails the write",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Guard {
    /// Empty for NOT NULL, and for a set of expectations that is only known at run time.
    pub name: String,
    /// A hole where it is not known.
    pub condition: Expr,
    pub force: Force,
    pub code: Code,
}

impl Guard {
    pub fn not_null(column: &str, force: Force, code: Code) -> Self {
        let test = Code::new(&format!("{column} NOT NULL"), code.at);
        let parts = vec![Expr::named(&[column], code.clone())];
        let condition = Expr { form: Form::Other(IS_NOT_NULL.to_owned()), parts, code: test };
        Self { name: String::new(), condition, force, code }
    }

    pub fn is_opaque(&self) -> bool {
        matches!(self.condition.form, Form::Hole(_))
    }

    pub fn title(&self) -> String {
        if self.name.is_empty() { self.condition.code.to_string() } else { self.name.clone() }
    }
}
