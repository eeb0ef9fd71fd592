//! XML from a pull request.

/// The parser recurses, and no manifest or report comes near this.
const MAX_DEPTH: usize = 200;

pub fn parse(text: &str) -> Result<roxmltree::Document<'_>, String> {
    if depth(text) > MAX_DEPTH {
        return Err(format!("its elements are nested over {MAX_DEPTH} deep"));
    }
    roxmltree::Document::parse(text).map_err(|error| error.to_string())
}

/// The deepest nesting of elements, found without recursion.
fn depth(text: &str) -> usize {
    const OPAQUE: [(&str, &str); 3] = [("!--", "-->"), ("![CDATA[", "]]>"), ("?", "?>")];
    let (mut rest, mut open, mut deepest) = (text, 0_usize, 0);
    while let Some((_, tag)) = rest.split_once('<') {
        if let Some((inner, end)) = OPAQUE.iter().find_map(|(start, end)| Some((tag.strip_prefix(start)?, end))) {
            rest = inner.split_once(end).map_or("", |(_, after)| after);
            continue;
        }
        let mut quote = None;
        let end = tag.find(|it| {
            if quote == Some(it) || quote.is_none() && matches!(it, '"' | '\'') {
                quote = quote.xor(Some(it));
            }
            quote.is_none() && it == '>'
        });
        let (inside, after) = tag.split_at(end.unwrap_or(tag.len()));
        open =
            if inside.starts_with('/') { open.saturating_sub(1) } else { open + usize::from(!inside.ends_with('/')) };
        (rest, deepest) = (after, deepest.max(open));
    }
    deepest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_elements_count_towards_the_depth() {
        assert_eq!(depth("<?xml?><a><b/><!-- </a> --><c d='/>'><![CDATA[<e><f>]]></c><g></g></a>"), 2);
        assert!(parse(&format!("<a>{}</a>", "<b></b>".repeat(1000))).is_ok());
        assert_eq!(parse(&"<a b='/>'>".repeat(100_000)).err().unwrap(), "its elements are nested over 200 deep");
    }
}
