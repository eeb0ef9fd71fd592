//! Writes `compile_error!` beside Rust mutants, so that a build fails exactly where their code is compiled.

use std::ops::Range;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::Attribute;
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};

use crate::evidence::mutation::mutant::{Mutant, SourceFile};
use crate::model::mutation::Operator;

/// By its full path, so that a macro of the same name in the pull request cannot swallow it.
const PROBE: &str = "::core::compile_error!(\"this code is compiled\");";

pub struct ProbedFile {
    pub text: String,
    /// Where the probe of each mutant lies in `text`.
    pub probes: Vec<(usize, Range<usize>)>,
}

/// `chosen` are the indices of mutants of `file`.
pub fn plant(file: &SourceFile, mutants: &[Mutant], chosen: &[usize]) -> ProbedFile {
    let syntax = crate::evidence::mutation::generate::parse_rust(file).ok();
    let site = |&index: &usize| Some((index, site_of(&mutants[index], syntax.as_ref()?)?));
    let mut sites: Vec<(usize, Site)> = chosen.iter().filter_map(site).collect();
    // The spans of every parsed text are otherwise kept for as long as the thread lives.
    proc_macro2::extra::invalidate_current_thread_spans();
    sites.sort_by_key(|(_, site)| site.offset);

    let (mut text, mut probes, mut copied) = (String::new(), Vec::new(), 0);
    for (index, site) in sites {
        text.push_str(file.slice(copied..site.offset));
        copied = site.offset;
        text.extend(site.conditions.into_iter().map(|condition| file.slice(condition)));
        probes.push((index, text.len()..text.len() + PROBE.len()));
        text.push_str(PROBE);
    }
    text.push_str(file.slice(copied..file.text.len()));
    ProbedFile { text, probes }
}

/// A place for a probe that is compiled if, and only if, the mutant's code is.
struct Site {
    /// The start of the innermost item or statement around the mutant.
    offset: usize,
    /// The `#[cfg]` attributes from there down to the mutant, which the probe repeats.
    conditions: Vec<Range<usize>>,
}

fn site_of(mutant: &Mutant, syntax: &syn::File) -> Option<Site> {
    // It replaces a whole body, whatever the conditions on the body's first statement are.
    if mutant.operator == Operator::ReturnValue {
        return Some(Site { offset: mutant.span.start, conditions: Vec::new() });
    }
    let mut search = Search { target: mutant.span.start, site: None };
    search.visit_file(syntax);
    search.site
}

struct Search {
    target: usize,
    site: Option<Site>,
}

impl Search {
    /// Whether the target is in `node`, before which a macro call can stand.
    fn enters_statement(&mut self, node: &impl ToTokens) -> bool {
        let span = node.span().byte_range();
        if span.contains(&self.target) {
            self.site = Some(Site { offset: span.start, conditions: Vec::new() });
        }
        self.enters_part(node)
    }

    /// Whether the target is in `node`, which may have conditions of its own.
    fn enters_part(&mut self, node: &impl ToTokens) -> bool {
        let holds_target = node.span().byte_range().contains(&self.target);
        if let Some(site) = self.site.as_mut().filter(|_| holds_target) {
            site.conditions.extend(conditions_on(node));
        }
        holds_target
    }
}

fn conditions_on(node: &impl ToTokens) -> impl Iterator<Item = Range<usize>> {
    let leading_attributes = |input: ParseStream<'_>| {
        let attributes = Attribute::parse_outer(input)?;
        input.parse::<TokenStream>().map(|_| attributes)
    };
    let attributes = leading_attributes.parse2(node.to_token_stream()).unwrap_or_default();
    attributes.into_iter().filter(|it| it.path().is_ident("cfg")).map(|it| it.span().byte_range())
}

/// Visitor methods that descend only towards the target.
macro_rules! descend {
    ($($method:ident($node:ident) if $enters:ident;)*) => {$(
        fn $method(&mut self, node: &'ast syn::$node) {
            if self.$enters(node) {
                visit::$method(self, node);
            }
        }
    )*};
}

impl<'ast> Visit<'ast> for Search {
    descend! {
        visit_item(Item) if enters_statement;
        visit_impl_item(ImplItem) if enters_statement;
        visit_trait_item(TraitItem) if enters_statement;
        visit_stmt(Stmt) if enters_statement;
        visit_expr(Expr) if enters_part;
        visit_arm(Arm) if enters_part;
        visit_field_value(FieldValue) if enters_part;
        visit_field(Field) if enters_part;
        visit_variant(Variant) if enters_part;
    }
}
