//! Values that a Rust function could return in place of its body, guessed from how its type is written.

use quote::ToTokens;
use syn::{GenericArgument, PathArguments, PathSegment, ReturnType, Type, TypeParamBound};

/// Tuples and maps multiply their parts' values.
const MAX_VALUES: usize = 64;
const WRAPPERS: &[&str] = &["Box", "Cell", "RefCell", "Arc", "Rc", "Mutex"];
const COLLECTIONS: &[&str] = &["BinaryHeap", "BTreeSet", "HashSet", "LinkedList", "VecDeque"];
const MAPS: &[&str] = &["BTreeMap", "HashMap"];
const WIDTHS: &[&str] = &["8", "16", "32", "64", "128", "size"];

pub fn returned(output: &ReturnType) -> Vec<String> {
    match output {
        ReturnType::Default => listed(&["()"]),
        ReturnType::Type(_, returned) => of(returned),
    }
}

fn of(written: &Type) -> Vec<String> {
    let mut values = match written {
        Type::Path(it) => it.path.segments.last().map(named).unwrap_or_default(),
        Type::Array(it) => each(&it.elem, &[&format!("[$; {}]", it.len.to_token_stream())]),
        Type::Slice(it) => [listed(&["Vec::leak(Vec::new())"]), each(&it.elem, &["Vec::leak(vec![$])"])].concat(),
        Type::Reference(it) => match &*it.elem {
            Type::Slice(_) => of(&it.elem),
            Type::Path(inner) if inner.path.is_ident("str") => of(&it.elem),
            other => each(other, &["Box::leak(Box::new($))"]),
        },
        Type::Tuple(it) => tuples(&it.elems.iter().collect::<Vec<_>>()),
        Type::ImplTrait(it) => it.bounds.iter().find_map(iterator_item).map_or_else(Vec::new, |item| {
            [listed(&["::std::iter::empty()"]), each(item, &["::std::iter::once($)"])].concat()
        }),
        Type::Never(_) => Vec::new(),
        _ => listed(&["Default::default()"]),
    };
    values.truncate(MAX_VALUES);
    values
}

fn named(segment: &PathSegment) -> Vec<String> {
    let name = segment.ident.to_string();
    let is_integer = |prefix: &str| name.strip_prefix(prefix).is_some_and(|width| WIDTHS.contains(&width));
    let types: Vec<&Type> =
        arguments(segment).filter_map(|it| if let GenericArgument::Type(it) = it { Some(it) } else { None }).collect();
    let empty = vec![format!("{name}::new()")];
    let (one, minus_one) = ("1.try_into().unwrap()", "(-1).try_into().unwrap()");
    match (name.as_str(), types.as_slice()) {
        ("bool", _) => listed(&["true", "false"]),
        ("String", _) => listed(&["String::new()", "\"xyzzy\".into()"]),
        ("str", _) => listed(&["\"\"", "\"xyzzy\""]),
        ("f32" | "f64", _) => listed(&["0.0", "1.0", "-1.0"]),
        _ if is_integer("u") => listed(&["0", "1"]),
        _ if is_integer("i") => listed(&["0", "1", "-1"]),
        _ if is_integer("NonZeroU") => listed(&[one]),
        ("NonZero", [inner]) if of(inner).len() == 2 => listed(&[one]),
        _ if name.starts_with("NonZero") => listed(&[one, minus_one]),
        ("Result", [value, ..]) => each(value, &["Ok($)"]),
        ("Result", []) => listed(&["Ok(Default::default())"]),
        ("HttpResponse", _) => listed(&["HttpResponse::Ok().finish()"]),
        ("Option", [value]) => [listed(&["None"]), each(value, &["Some($)"])].concat(),
        ("Vec", [item, ..]) => [listed(&["vec![]"]), each(item, &["vec![$]"])].concat(),
        ("Cow", [value]) => each(value, &["Cow::Borrowed($)", "Cow::Owned($.to_owned())"]),
        (name, [value]) if WRAPPERS.contains(&name) => each(value, &[&format!("{name}::new($)")]),
        (name, [item]) if COLLECTIONS.contains(&name) => {
            [empty, each(item, &[&format!("{name}::from_iter([$])")])].concat()
        }
        (name, [key, value]) if MAPS.contains(&name) => {
            [empty, tuples(&[key, value]).iter().map(|pair| format!("{name}::from_iter([{pair}])")).collect()].concat()
        }
        (name, [inner]) => {
            let forms = ["from_iter([$])", "new($)", "from($)"].map(|form| format!("{name}::{form}"));
            [empty, each(inner, &forms.each_ref().map(String::as_str))].concat()
        }
        _ => listed(&["Default::default()"]),
    }
}

/// Each value of `inner` in each form, in the place of its `$`.
fn each(inner: &Type, forms: &[&str]) -> Vec<String> {
    of(inner).iter().flat_map(|value| forms.iter().map(|form| form.replacen('$', value, 1))).collect()
}

fn tuples(parts: &[&Type]) -> Vec<String> {
    let mut rows: Vec<Vec<String>> = vec![Vec::new()];
    for part in parts {
        let values = of(part);
        let longer = rows.iter().flat_map(|row| values.iter().map(|it| [row, std::slice::from_ref(it)].concat()));
        rows = longer.take(MAX_VALUES).collect();
    }
    let comma = if parts.len() == 1 { "," } else { "" };
    rows.iter().map(|row| format!("({}{comma})", row.join(", "))).collect()
}

fn iterator_item(bound: &TypeParamBound) -> Option<&Type> {
    let TypeParamBound::Trait(bound) = bound else { return None };
    let segment = bound.path.segments.last().filter(|segment| segment.ident == "Iterator")?;
    arguments(segment).find_map(|it| if let GenericArgument::AssocType(item) = it { Some(&item.ty) } else { None })
}

fn arguments(segment: &PathSegment) -> impl Iterator<Item = &GenericArgument> {
    let list = if let PathArguments::AngleBracketed(list) = &segment.arguments { Some(list) } else { None };
    list.into_iter().flat_map(|list| &list.args)
}

fn listed(values: &[&str]) -> Vec<String> {
    values.iter().map(|&value| value.to_owned()).collect()
}
