//! Conditions that a table's rows are held to: CHECK, NOT NULL and a pipeline's expectations.

use super::merge::{Code, Expr, Form, IS_NOT_NULL, Merge};

/// The labels of `Form::Other` for those tests.
const IS_IN: &str = "false in";
const IS_BETWEEN: &str = "false between";
const CONTRACT: &str = "contract: {enforced: true}";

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

    pub fn past_effect(self) -> &'static str {
        match self {
            Self::Lifted => "was not checked",
            Self::Counts => "was only counted",
            Self::Drops => "was dropped",
            Self::Fails => "failed the write",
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

    /// dbt's check that a model has the columns and types that it promises.
    pub fn contract(at: usize) -> Self {
        let code = Code::new(CONTRACT, at);
        let condition = Expr { form: Form::Other(CONTRACT.to_owned()), parts: Vec::new(), code: code.clone() };
        Self { name: String::new(), condition, force: Force::Fails, code }
    }

    pub fn is_contract(&self) -> bool {
        matches!(&self.condition.form, Form::Other(label) if label == CONTRACT)
    }

    pub fn is_opaque(&self) -> bool {
        matches!(self.condition.form, Form::Hole(_))
    }

    pub fn title(&self) -> String {
        if self.name.is_empty() { self.condition.code.to_string() } else { self.name.clone() }
    }
}

/// Whether every row that meets `strict` is certain to meet `loose`.
pub fn implies(strict: &Expr, loose: &Expr) -> bool {
    let (strict, loose) = (strict.unbracketed(), loose.unbracketed());
    match (&strict.form, &loose.form) {
        _ if loose.constant() == Some(true) || are_alike(strict, loose) => true,
        (_, Form::And) => loose.parts.iter().all(|part| implies(strict, part)),
        (Form::Or, _) => strict.parts.iter().all(|part| implies(part, loose)),
        (Form::And, _) => strict.parts.iter().any(|part| implies(part, loose)),
        (_, Form::Or) => loose.parts.iter().any(|part| implies(strict, part)),
        (Form::Other(a), Form::Other(b)) if a == IS_IN && b == IS_IN => is_among(&strict.parts, &loose.parts),
        _ => {
            let (narrow, wide) = (bounds(strict), bounds(loose));
            !wide.is_empty() && wide.iter().all(|wide| narrow.iter().any(|narrow| narrow.is_within(wide)))
        }
    }
}

fn are_alike(a: &Expr, b: &Expr) -> bool {
    let no_aliases = Merge::default();
    no_aliases.canonical(a) == no_aliases.canonical(b)
}

/// Each list is a subject and then its allowed values.
fn is_among(few: &[Expr], many: &[Expr]) -> bool {
    let (Some((subject, few)), Some((other, many))) = (few.split_first(), many.split_first()) else { return false };
    are_alike(subject, other) && few.iter().all(|value| many.iter().any(|it| are_alike(value, it)))
}

/// `subject > number` or its like.
struct Bound<'e> {
    subject: &'e Expr,
    is_lower: bool,
    number: f64,
    is_strict: bool,
}

impl Bound<'_> {
    fn is_within(&self, wide: &Self) -> bool {
        let is_further_in = if self.is_lower { self.number > wide.number } else { self.number < wide.number };
        let is_as_far = self.number == wide.number && (self.is_strict || !wide.is_strict);
        self.is_lower == wide.is_lower && (is_further_in || is_as_far) && are_alike(self.subject, wide.subject)
    }
}

/// Empty unless they say all that the test does.
fn bounds(test: &Expr) -> Vec<Bound<'_>> {
    let bound = |subject, limit: &Expr, is_lower, is_strict| {
        let number = limit.unbracketed().code.as_str().replace(' ', "").parse().ok()?;
        Some(Bound { subject, is_lower, number, is_strict })
    };
    let found = match (&test.form, test.parts.as_slice()) {
        (Form::Compare(sign @ ("<" | "<=" | ">" | ">=")), [left, right]) => {
            let (is_greater, is_strict) = (sign.starts_with('>'), sign.len() == 1);
            vec![bound(left, right, is_greater, is_strict).or_else(|| bound(right, left, !is_greater, is_strict))]
        }
        (Form::Other(label), [subject, low, high]) if label == IS_BETWEEN => {
            vec![bound(subject, low, true, false), bound(subject, high, false, false)]
        }
        _ => Vec::new(),
    };
    found.into_iter().collect::<Option<_>>().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use crate::delta::sql::expression;
    use crate::delta::text::Text;

    #[test]
    fn a_condition_implies_only_what_is_looser() {
        let implies = |a, b| super::implies(&expression(&Text::of_file(a)), &expression(&Text::of_file(b)));
        for (strict, loose) in [
            ("a > 0", "a >= 0"),
            ("a > 0", "-5 < a"),
            ("a > 0 AND b IS NOT NULL", "B is not null"),
            ("a > 0", "a > 0 OR a IS NULL"),
            ("a IN ('x')", "a IN ('y', 'x')"),
            ("a BETWEEN 1 AND 5", "a < 6"),
            ("f(a)", "1 = 1"),
        ] {
            assert!(implies(strict, loose) && !implies(loose, strict), "{strict}, {loose}");
        }
        assert!(!implies("a > 1", "b > 0") && !implies("a > 1", "a < 5"));
    }
}
