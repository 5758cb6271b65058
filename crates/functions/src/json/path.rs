//! JSON paths such as `$.items[0]["unit price"]`.

use std::fmt;

use icesonde_core::Result;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::problems::{invalid, quoted};

/// Gives the text of what the path leads to, or `None` if the document has nothing there or is
/// malformed before it. As in Trino, the document is read no further, and so may be cut off after
/// it.
pub(crate) fn find<'a>(document: &'a str, path: &str) -> Result<Option<&'a str>> {
    let steps = steps(path).ok_or_else(|| {
        invalid(format!("{} is not a JSON path", quoted(path))).with_remedy(
            "Write it as $.items[0].name, and a key with other characters as $[\"unit \
                price\"]. It has no * and no filters.",
        )
    })?;
    let mut found = None;
    let search = PathSearch {
        steps: &steps,
        found: &mut found,
    };
    // The search leaves the rest unread, which the parser takes for an error.
    let _ = search.deserialize(&mut serde_json::Deserializer::from_str(document));
    Ok(found.map(RawValue::get))
}

/// Each step is an object's key or, in digits, an array's index.
fn steps(path: &str) -> Option<Vec<String>> {
    let mut steps = Vec::new();
    let mut rest = path.strip_prefix('$')?;
    while !rest.is_empty() {
        let step = if let Some(after) = rest.strip_prefix("[\"") {
            rest = after;
            take_quoted_key(&mut rest)?
        } else if let Some(after) = rest.strip_prefix('[') {
            rest = after;
            let key = take_bare_key(&mut rest)?;
            rest = rest.strip_prefix(']')?;
            key
        } else {
            rest = rest.strip_prefix('.')?;
            take_bare_key(&mut rest)?
        };
        steps.push(step);
    }
    Some(steps)
}

/// Takes a key without quotes off the start of `text`.
fn take_bare_key(text: &mut &str) -> Option<String> {
    let end =
        text.find(|character: char| !character.is_alphanumeric() && !"_:".contains(character));
    let (key, rest) = text.split_at(end.unwrap_or(text.len()));
    *text = rest;
    (!key.is_empty()).then(|| key.to_owned())
}

/// Takes a key and its closing `"]` off the start of `text`.
fn take_quoted_key(text: &mut &str) -> Option<String> {
    let mut key = String::new();
    let mut characters = text.chars();
    loop {
        match characters.next()? {
            '"' => break,
            '\\' => match characters.next()? {
                escaped @ ('"' | '\\') => key.push(escaped),
                _ => return None,
            },
            other => key.push(other),
        }
    }
    *text = characters.as_str().strip_prefix(']')?;
    Some(key)
}

/// Follows the steps while a document is read, and stores the value at their end in `found`.
struct PathSearch<'s, 'a> {
    steps: &'s [String],
    found: &'s mut Option<&'a RawValue>,
}

impl<'s, 'a> PathSearch<'s, 'a> {
    fn next_step(self) -> Self {
        Self {
            steps: &self.steps[1..],
            found: self.found,
        }
    }
}

impl<'a> DeserializeSeed<'a> for PathSearch<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(
        self,
        deserializer: D,
    ) -> std::result::Result<(), D::Error> {
        if !self.steps.is_empty() {
            return deserializer.deserialize_any(self);
        }
        *self.found = Some(serde::Deserialize::deserialize(deserializer)?);
        Ok(())
    }
}

impl<'a> Visitor<'a> for PathSearch<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> std::result::Result<(), A::Error> {
        while let Some(key) = object.next_key::<String>()? {
            if key == self.steps[0] {
                return object.next_value_seed(self.next_step());
            }
            object.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut array: A) -> std::result::Result<(), A::Error> {
        let Ok(index) = self.steps[0].parse::<u32>() else {
            return Ok(());
        };
        for _ in 0..index {
            if array.next_element::<IgnoredAny>()?.is_none() {
                return Ok(());
            }
        }
        array.next_element_seed(self.next_step())?;
        Ok(())
    }
}
