//! JSON that is edited without being understood.

use icesonde_core::{Cause, Problem, Result};
use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

/// A member that is not set keeps its exact text, so no number is rounded and no field is lost.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RawObject(IndexMap<String, Box<RawValue>>);

fn unfit(error: serde_json::Error) -> Problem {
    Problem::new(
        Cause::Corrupt,
        format!("the table's metadata is not as the spec has it ({error})"),
    )
}

pub(crate) fn convert<T: DeserializeOwned>(json: &impl Serialize) -> Result<T> {
    serde_json::from_str(&serde_json::to_string(json).map_err(unfit)?).map_err(unfit)
}

impl RawObject {
    pub(crate) fn parse(text: &[u8]) -> Result<Self> {
        serde_json::from_slice(text).map_err(unfit)
    }

    pub(crate) fn text(&self) -> String {
        // Only a map whose keys are no strings can fail.
        serde_json::to_string(self).unwrap_or_default()
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.0.get(key).is_some_and(|raw| raw.get() != "null")
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.0.get(key).map_or(Ok(None), |raw| {
            serde_json::from_str(raw.get()).map_err(unfit)
        })
    }

    pub(crate) fn is(&self, key: &str, number: impl Into<i128>) -> bool {
        self.get(key).ok().flatten() == Some(number.into())
    }

    pub(crate) fn set(&mut self, key: &str, value: impl Serialize) {
        self.0
            .insert(key.to_owned(), to_raw_value(&value).unwrap_or_default());
    }

    #[must_use]
    pub(crate) fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.set(key, value);
        self
    }

    #[must_use]
    pub(crate) fn with_optional(self, key: &str, value: Option<impl Serialize>) -> Self {
        value
            .into_iter()
            .fold(self, |object, value| object.with(key, value))
    }

    pub(crate) fn remove(&mut self, key: &str) {
        self.0.shift_remove(key);
    }

    /// A member that is missing or null starts out empty.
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

    pub(crate) fn push(&mut self, key: &str, item: Self) -> Result<()> {
        let mut items: Vec<Self> = self.get(key)?.unwrap_or_default();
        items.push(item);
        self.set(key, items);
        Ok(())
    }
}
