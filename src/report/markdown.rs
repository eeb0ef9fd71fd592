//! The markdown format.

pub fn render(report: &crate::verdict::Report) -> String {
    super::text::render(report)
}
