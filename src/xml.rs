//! XML from a pull request.

use std::borrow::Cow;

use quick_xml::encoding::DecodingReader;
use quick_xml::events::Event;

/// The parser recurses, and no manifest or report comes near this.
const MAX_DEPTH: usize = 200;

/// A document's text, in the encoding that its first bytes or its declaration give.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let mut reader = quick_xml::Reader::from_reader(DecodingReader::new(bytes));
    let declared = match reader.read_event_into(&mut Vec::new()) {
        Ok(Event::Decl(declaration)) => declaration.encoder(),
        _ => None,
    };
    // A declaration was read in the encoding that was found, so it cannot contradict it.
    let found = reader.get_ref().encoding();
    declared.filter(|it| it.is_ascii_compatible() && found.is_ascii_compatible()).unwrap_or(found).decode(bytes).0
}

pub fn parse(text: &str) -> Result<roxmltree::Document<'_>, String> {
    if depth(text)? > MAX_DEPTH {
        return Err(format!("its elements are nested over {MAX_DEPTH} deep"));
    }
    roxmltree::Document::parse(text).map_err(|error| error.to_string())
}

/// The deepest nesting of elements, found without recursion.
fn depth(text: &str) -> Result<usize, String> {
    let (mut reader, mut open, mut deepest) = (quick_xml::Reader::from_str(text), 0_usize, 0);
    loop {
        match reader.read_event() {
            Ok(Event::Start(_)) => open += 1,
            Ok(Event::End(_)) => open = open.saturating_sub(1),
            Ok(Event::Eof) => return Ok(deepest),
            Ok(_) => {}
            Err(error) => return Err(error.to_string()),
        }
        deepest = deepest.max(open);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_elements_count_towards_the_depth() {
        assert_eq!(depth("<?xml?><a><b/><!-- </a> --><c d='/>'><![CDATA[<e><f>]]></c><g></g></a>"), Ok(2));
        assert!(parse(&format!("<a>{}</a>", "<b></b>".repeat(1000))).is_ok());
        assert_eq!(parse(&"<a b='/>'>".repeat(100_000)).err().unwrap(), "its elements are nested over 200 deep");
    }

    #[test]
    fn a_document_is_read_in_its_own_encoding() {
        let document = |name: &str| format!("<?xml version='1.0' encoding='{name}'?><a>×°</a>");
        for encoding in [encoding_rs::UTF_8, encoding_rs::WINDOWS_1252, encoding_rs::SHIFT_JIS, encoding_rs::GBK] {
            let text = document(encoding.name());
            assert_eq!(decode(&encoding.encode(&text).0), text);
        }
        let text = document("UTF-16");
        for mark in ["", "\u{feff}"] {
            for order in [u16::to_le_bytes, u16::to_be_bytes] {
                assert_eq!(decode(&format!("{mark}{text}").encode_utf16().flat_map(order).collect::<Vec<_>>()), text);
            }
        }
        assert_eq!(decode(text.as_bytes()), text);
    }
}
