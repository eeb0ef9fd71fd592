//! JSON in an HTML comment on the first line of one of the gate's comments.
//!
//! Only the first line counts, since other workflows post under the same login and may quote a pull request.

use serde::Serialize;
use sha2::{Digest, Sha256};

/// JSON in which nothing can close an HTML comment, mention somebody or start a workflow command.
pub fn encode(value: &impl Serialize) -> String {
    let json = serde_json::json!(value).to_string();
    let mut out = String::with_capacity(json.len());
    for character in json.chars() {
        match character {
            '<' | '>' | '@' | '#' | '\u{7f}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                out.push_str(&format!("\\u{:04x}", u32::from(character)));
            }
            _ => out.push(character),
        }
    }
    out.replace("--", "-\\u002d")
}

pub fn line(kind: &str, json: &str) -> String {
    format!("<!-- patchgate:{kind} {json} -->\n")
}

pub fn find<'a>(kind: &str, body: &'a str) -> Option<&'a str> {
    let rest = body.lines().next()?.strip_prefix("<!-- patchgate:")?.strip_prefix(kind)?;
    rest.strip_prefix(' ')?.strip_suffix(" -->")
}

/// 128 bits of SHA-256.
pub fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..16])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_comes_back_and_cannot_close_the_comment() {
        let text = "--> --!> \\--- <!-- patchgate:verdict {} -->\r\n@team \u{2028}界";
        let body = line("verdict", &encode(&text)) + "Visible";
        assert_eq!(body.matches("--").count(), 2);
        assert_eq!(serde_json::from_str::<String>(find("verdict", &body).unwrap()).unwrap(), text);
        assert_eq!(find("verdict", &format!("Quoted:\n{body}")), None);
    }
}
