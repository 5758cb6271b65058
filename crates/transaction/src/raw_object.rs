//! JSON that is edited without being understood.

use icesonde_core::{Cause, Problem, Result};
use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

/// A JSON object whose members keep their order and their exact text until they are set.
///
/// So no number is rounded, and no unknown field is lost.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RawObject(IndexMap<String, Box<RawValue>>);

fn malformed(error: serde_json::Error) -> Problem {
    Problem::new(
        Cause::Corrupt,
        format!("the table's metadata does not follow the Iceberg spec ({error})"),
    )
    .caused_by(error)
}

/// Reads one form of some JSON as another, by way of its text.
pub(crate) fn convert_json<T: DeserializeOwned>(json: &impl Serialize) -> Result<T> {
    let text = serde_json::to_string(json).map_err(malformed)?;
    serde_json::from_str(&text).map_err(malformed)
}

impl RawObject {
    /// Parses an object. An error means that the text is no JSON object.
    pub(crate) fn parse(text: &[u8]) -> Result<Self> {
        serde_json::from_slice(text).map_err(malformed)
    }

    /// Writes the object as JSON text.
    pub(crate) fn text(&self) -> String {
        // Only a map whose keys are no strings can fail.
        serde_json::to_string(self).unwrap_or_default()
    }

    /// Whether the member is there and is not null.
    pub(crate) fn has(&self, key: &str) -> bool {
        self.0.get(key).is_some_and(|raw| raw.get() != "null")
    }

    /// Reads a member, which is `None` if it is missing or null. One of another type is an error.
    pub(crate) fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        match self.0.get(key) {
            Some(raw) => serde_json::from_str(raw.get()).map_err(malformed),
            None => Ok(None),
        }
    }

    /// Whether the member is this whole number.
    pub(crate) fn has_number(&self, key: &str, number: impl Into<i128>) -> bool {
        self.get(key).ok().flatten() == Some(number.into())
    }

    /// Replaces a member where it stands, or adds it at the end.
    pub(crate) fn set(&mut self, key: &str, value: impl Serialize) {
        let raw = to_raw_value(&value).unwrap_or_default();
        self.0.insert(key.to_owned(), raw);
    }

    /// Gives the object with a member set.
    #[must_use]
    pub(crate) fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.set(key, value);
        self
    }

    /// Gives the object with a member set, or unchanged if there is no value.
    #[must_use]
    pub(crate) fn with_optional(self, key: &str, value: Option<impl Serialize>) -> Self {
        match value {
            Some(value) => self.with(key, value),
            None => self,
        }
    }

    /// Removes a member if it is there, and keeps the order of the others.
    pub(crate) fn remove(&mut self, key: &str) {
        self.0.shift_remove(key);
    }

    /// Reads a member, changes it and writes it back. One that is missing or null starts out empty.
    pub(crate) fn edit<T: DeserializeOwned + Serialize + Default>(
        &mut self,
        key: &str,
        change: impl FnOnce(&mut T) -> Result<()>,
    ) -> Result<()> {
        let mut value = self.get(key)?.unwrap_or_default();
        change(&mut value)?;
        self.set(key, value);
        Ok(())
    }

    /// Appends to a member that is an array of objects. One that is missing or null starts empty.
    pub(crate) fn push(&mut self, key: &str, item: Self) -> Result<()> {
        let mut items: Vec<Self> = self.get(key)?.unwrap_or_default();
        items.push(item);
        self.set(key, items);
        Ok(())
    }
}
