//! Mutants of Rust, through syn.

use std::ops::Range;
use std::rc::Rc;

use quote::ToTokens;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, BinOp, Block, Expr, Pat, Signature, UnOp};

use super::{Arid, rust_values};
use crate::evidence::mutation::mutant::{Mutant, SourceFile, Switch};
use crate::model::mutation::Operator;

pub fn parse(file: &SourceFile) -> syn::Result<syn::File> {
    // syn drops a shebang, which would shift every offset.
    let has_shebang = file.text.starts_with("#!") && !file.text.starts_with("#![");
    let text = if has_shebang { file.text.replacen("#!", "//", 1) } else { file.text.to_string() };
    syn::parse_file(&text)
}

pub fn mutants(file: &Rc<SourceFile>, arid: &Arid<'_>) -> Result<Vec<Mutant>, String> {
    let found = parse(file).map(|syntax| {
        let mut walker = Walker { file, arid, found: Vec::new(), scope: Scope::default() };
        if !is_excluded(&syntax.attrs) {
            walker.visit_file(&syntax);
        }
        walker.found
    });
    let found = found.map_err(|error| format!("line {}: {error}", error.span().start().line));
    // The spans of every parsed text are otherwise kept for as long as the thread lives.
    proc_macro2::extra::invalidate_current_thread_spans();
    found
}

#[derive(Clone, Default)]
struct Scope {
    owner: String,
    function: String,
    module_depth: usize,
    /// Outside a function's body, and in a `const fn`, the compiler does the evaluating.
    runs: bool,
}

struct Walker<'a> {
    file: &'a Rc<SourceFile>,
    arid: &'a Arid<'a>,
    found: Vec<Mutant>,
    scope: Scope,
}

impl Walker<'_> {
    fn add(&mut self, operator: Operator, span: Range<usize>, replacement: &str, switch: Switch) {
        let mut mutant = Mutant::new(self.file, operator, span, replacement);
        mutant.switch = match switch {
            Switch::Expression(site) if syn::parse_str::<Expr>(&mutant.applied_within(site.clone())).is_err() => {
                Switch::Unviable
            }
            _ if !self.scope.runs => Switch::None,
            switch => switch,
        };
        let Scope { function, module_depth, .. } = self.scope.clone();
        self.found.push(Mutant { function, module_depth, ..mutant });
    }

    fn within(&mut self, scope: Scope, walk: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.scope, scope);
        walk(self);
        self.scope = outer;
    }

    fn at_compile_time(&mut self, walk: impl FnOnce(&mut Self)) {
        self.within(Scope { runs: false, ..self.scope.clone() }, walk);
    }

    fn function(&mut self, attributes: &[Attribute], signature: &Signature, body: &Block) {
        let (Some(first), Some(last)) = (body.stmts.first(), body.stmts.last()) else { return };
        if is_excluded(attributes) || matches!(signature.safety, syn::Safety::Unsafe(_)) {
            return;
        }
        let separator = if self.scope.owner.is_empty() { "" } else { "::" };
        let function = format!("{}{separator}{}", self.scope.owner, signature.ident);
        self.within(Scope { function, runs: signature.constness.is_none(), ..self.scope.clone() }, |this| {
            let span = range(first).start..range(last).end;
            let written: String = this.file.slice(span.clone()).split_whitespace().collect();
            // An opaque type is one type, so a second `return` cannot have another.
            let is_opaque = signature.output.to_token_stream().to_string().contains("impl ");
            let switch = if is_opaque { Switch::None } else { Switch::Return(span.start) };
            // `Default::default()` in a constructor tends to call the constructor.
            let is_constructor = signature.ident == "new" || signature.ident == "default";
            for value in rust_values::returned(&signature.output) {
                if !is_constructor && value.replace(' ', "") != written {
                    this.add(Operator::ReturnValue, span.clone(), &value, switch.clone());
                }
            }
            this.visit_block(body);
        });
    }

    /// Swapping an operator's text regroups its neighbours, so `site` is the whole unparenthesised chain.
    fn chain(&mut self, link: &Expr, site: &Range<usize>) {
        match link {
            Expr::Binary(it) => {
                let (operator, replacements) = swaps(&it.op);
                for replacement in replacements {
                    self.add(operator, range(&it.op), replacement, Switch::Expression(site.clone()));
                }
                self.chain(&it.left, site);
                self.chain(&it.right, site);
            }
            Expr::Unary(it) if !matches!(it.op, UnOp::Deref(_)) => {
                self.add(Operator::Negation, range(&it.op), "", Switch::Expression(site.clone()));
                self.chain(&it.expr, site);
            }
            Expr::Cast(it) => self.chain(&it.expr, site),
            other => self.visit_expr(other),
        }
    }
}

impl<'ast> Visit<'ast> for Walker<'_> {
    fn visit_attribute(&mut self, _: &'ast Attribute) {}

    fn visit_item(&mut self, item: &'ast syn::Item) {
        let mut scope = Scope { runs: false, ..self.scope.clone() };
        let attributes: &[Attribute] = match item {
            syn::Item::Mod(it) => {
                scope.module_depth += 1;
                &it.attrs
            }
            syn::Item::Impl(it) => {
                if it.trait_.as_ref().is_some_and(|(path, _)| last_name(path) == "Debug") {
                    return;
                }
                scope.owner = match &*it.self_ty {
                    syn::Type::Path(it) => last_name(&it.path),
                    other => self.file.slice(range(other)).to_owned(),
                };
                &it.attrs
            }
            syn::Item::Trait(it) => {
                scope.owner = it.ident.to_string();
                &it.attrs
            }
            syn::Item::Const(it) => &it.attrs,
            syn::Item::Static(it) => &it.attrs,
            _ => &[],
        };
        if !is_excluded(attributes) {
            self.within(scope, |this| visit::visit_item(this, item));
        }
    }

    fn visit_item_fn(&mut self, it: &'ast syn::ItemFn) {
        self.function(&it.attrs, &it.sig, &it.block);
    }

    fn visit_impl_item_fn(&mut self, it: &'ast syn::ImplItemFn) {
        self.function(&it.attrs, &it.sig, &it.block);
    }

    fn visit_trait_item_fn(&mut self, it: &'ast syn::TraitItemFn) {
        if let Some(body) = &it.default {
            self.function(&it.attrs, &it.sig, body);
        }
    }

    fn visit_type(&mut self, it: &'ast syn::Type) {
        self.at_compile_time(|this| visit::visit_type(this, it));
    }

    fn visit_generic_argument(&mut self, it: &'ast syn::GenericArgument) {
        self.at_compile_time(|this| visit::visit_generic_argument(this, it));
    }

    fn visit_pat(&mut self, it: &'ast Pat) {
        self.at_compile_time(|this| visit::visit_pat(this, it));
    }

    fn visit_expr(&mut self, expression: &'ast Expr) {
        match expression {
            // A `let` chain takes no `||`, and cannot be wrapped.
            Expr::Binary(_) if binds(expression) => visit::visit_expr(self, expression),
            Expr::Unary(it) if matches!(it.op, UnOp::Deref(_)) => self.visit_expr(&it.expr),
            Expr::Binary(_) | Expr::Unary(_) | Expr::Cast(_) => self.chain(expression, &range(expression)),
            Expr::Const(_) => self.at_compile_time(|this| visit::visit_expr(this, expression)),
            Expr::Repeat(it) => {
                self.visit_expr(&it.expr);
                self.at_compile_time(|this| this.visit_expr(&it.len));
            }
            Expr::Call(it) if self.arid.is_call(self.file.slice(range(&it.func))) => {}
            Expr::MethodCall(it) if self.arid.is_call(&it.method.to_string()) => self.visit_expr(&it.receiver),
            _ => visit::visit_expr(self, expression),
        }
    }

    fn visit_expr_match(&mut self, it: &'ast syn::ExprMatch) {
        self.visit_expr(&it.expr);
        let has_wildcard = it.arms.iter().any(|arm| matches!(arm.pat, Pat::Wild(_)));
        for arm in it.arms.iter().filter(|arm| !is_excluded(&arm.attrs)) {
            match &arm.pat {
                Pat::Guard(guarded) => {
                    let site = range(&guarded.guard);
                    let switch = if binds(&guarded.guard) { Switch::None } else { Switch::Expression(site.clone()) };
                    for value in ["true", "false"] {
                        self.add(Operator::MatchGuard, site.clone(), value, switch.clone());
                    }
                    self.visit_expr(&guarded.guard);
                }
                Pat::Wild(_) => {}
                pattern if has_wildcard => {
                    self.add(Operator::MatchArm, range(arm), "", Switch::Guard(range(pattern).end))
                }
                _ => {}
            }
            self.visit_expr(&arm.body);
        }
    }

    fn visit_expr_struct(&mut self, it: &'ast syn::ExprStruct) {
        for field in it.fields.pairs().filter(|_| it.rest.is_some()) {
            self.add(Operator::StructField, range(&field), "", Switch::Expression(range(it)));
        }
        visit::visit_expr_struct(self, it);
    }
}

fn swaps(operator: &BinOp) -> (Operator, &'static [&'static str]) {
    use Operator::{Arithmetic, Comparison, Logical};
    match operator {
        BinOp::And(_) => (Logical, &["||"]),
        BinOp::Or(_) => (Logical, &["&&"]),
        BinOp::Eq(_) => (Comparison, &["!="]),
        BinOp::Ne(_) => (Comparison, &["=="]),
        BinOp::Lt(_) => (Comparison, &["==", ">", "<="]),
        BinOp::Gt(_) => (Comparison, &["==", "<", ">="]),
        BinOp::Le(_) => (Comparison, &[">"]),
        BinOp::Ge(_) => (Comparison, &["<"]),
        BinOp::Add(_) => (Arithmetic, &["-", "*"]),
        BinOp::Sub(_) | BinOp::Mul(_) => (Arithmetic, &["+", "/"]),
        BinOp::Div(_) => (Arithmetic, &["%", "*"]),
        BinOp::Rem(_) => (Arithmetic, &["/", "+"]),
        BinOp::Shl(_) => (Arithmetic, &[">>"]),
        BinOp::Shr(_) => (Arithmetic, &["<<"]),
        BinOp::BitAnd(_) => (Arithmetic, &["|", "^"]),
        BinOp::BitOr(_) => (Arithmetic, &["&", "^"]),
        BinOp::BitXor(_) => (Arithmetic, &["|", "&"]),
        BinOp::AddAssign(_) => (Arithmetic, &["-=", "*="]),
        BinOp::SubAssign(_) | BinOp::MulAssign(_) => (Arithmetic, &["+=", "/="]),
        BinOp::DivAssign(_) => (Arithmetic, &["%=", "*="]),
        BinOp::RemAssign(_) => (Arithmetic, &["/=", "+="]),
        BinOp::ShlAssign(_) => (Arithmetic, &[">>="]),
        BinOp::ShrAssign(_) => (Arithmetic, &["<<="]),
        BinOp::BitAndAssign(_) => (Arithmetic, &["|="]),
        BinOp::BitOrAssign(_) => (Arithmetic, &["&="]),
        BinOp::BitXorAssign(_) => (Arithmetic, &["|=", "&="]),
        _ => (Arithmetic, &[]),
    }
}

fn binds(condition: &Expr) -> bool {
    match condition {
        Expr::Binary(it) => binds(&it.left) || binds(&it.right),
        other => matches!(other, Expr::Let(_)),
    }
}

/// Tests, and code that only tests compile. A `mutants::skip` is not honoured: the author could add one.
fn is_excluded(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| match last_name(attribute.path()).as_str() {
        "cfg" => {
            let condition = attribute.meta.to_token_stream().to_string().replace(' ', "");
            condition == "cfg(test)" || condition.starts_with("cfg(all(test,") || condition == "cfg(doctest)"
        }
        name => matches!(name, "test" | "bench" | "rstest" | "test_case" | "quickcheck" | "proptest"),
    })
}

fn last_name(path: &syn::Path) -> String {
    path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default()
}

fn range(node: &impl Spanned) -> Range<usize> {
    node.span().byte_range()
}
