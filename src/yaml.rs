//! YAML, within a budget. A few kilobytes of aliases can stand for gigabytes.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, VariantAccess, Visitor};

/// How much larger than its text a document may be, with each value counted as its bytes and one more.
const GROWTH: usize = 10;
const SPARE: usize = 200_000;

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    if text.contains('&') && text.contains('*') {
        let left = Cell::new(text.len() * GROWTH + SPARE);
        Measure(&left).deserialize(yaml_serde::Deserializer::from_str(text)).map_err(|error| error.to_string())?;
    }
    yaml_serde::from_str(text).map_err(|error| error.to_string())
}

/// Goes through a document without keeping it, and fails once it has used up what is left.
#[derive(Clone, Copy)]
struct Measure<'a>(&'a Cell<usize>);

impl Measure<'_> {
    fn spend<E: de::Error>(self, bytes: usize) -> Result<(), E> {
        let left =
            self.0.get().checked_sub(bytes + 1).ok_or_else(|| E::custom("its aliases make it too large to read"))?;
        self.0.set(left);
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Measure<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        self.spend(0).and_then(|()| deserializer.deserialize_any(self))
    }
}

macro_rules! plain_values {
    ($($method:ident($($kind:ty)?)),*) => {$(
        fn $method<E: de::Error>(self $(, _: $kind)?) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for Measure<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("any value")
    }

    plain_values!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_i128(i128), visit_u128(u128), visit_f64(f64));
    plain_values!(visit_unit(), visit_none());

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.spend(text.len())
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while entries.next_entry_seed(self, self)?.is_some() {}
        Ok(())
    }

    /// A value with a tag.
    fn visit_enum<A: de::EnumAccess<'de>>(self, tagged: A) -> Result<(), A::Error> {
        tagged.variant_seed(self)?.1.newtype_variant_seed(self)
    }
}

#[cfg(test)]
mod tests {
    use yaml_serde::Value;

    use super::*;

    #[test]
    fn aliases_are_followed_until_they_outgrow_the_text() {
        let with =
            |count: usize| format!("a: &a [{}!t 1.5, ~, true]\nb: [{}]\n", "x, ".repeat(count), "*a, ".repeat(count));
        assert_eq!(parse::<Value>(&with(100)).unwrap()["b"][99][0], "x");
        assert!(parse::<Value>(&with(1000)).unwrap_err().contains("too large"));
    }
}
