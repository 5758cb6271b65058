//! The version of a table that a change starts from.

use std::rc::Rc;

use icesonde_client::ecs::objects;
use icesonde_core::{Cause, PathResolution, Problem, Result};
use icesonde_spec::metadata::{TableMetadata, json_text};
use icesonde_spec::partition::PartitionSpec;
use icesonde_spec::schema::Schema;

use crate::errors::file_format_error;
use crate::raw_object::RawObject;
use crate::table_pointer::TablePointer;
use crate::table_version::TableVersion;
use crate::write_env::WriteEnv;

/// A smaller difference is put down to the request's own delay.
const CLOCK_TOLERANCE_MS: i64 = 2 * 60 * 1000;

#[derive(Clone)]
pub struct BaseVersion {
    pub pointer: TablePointer,
    pub version: Rc<TableVersion>,
    pub document: Rc<RawObject>,
    clock_offset_ms: i64,
}

impl BaseVersion {
    pub(crate) async fn load(
        env: &WriteEnv,
        mut pointer: TablePointer,
        paths: &PathResolution,
        earlier: Option<&Self>,
    ) -> Result<Self> {
        let offset = pointer
            .date_ms
            .map(|date_ms| date_ms - env.catalog_io.now_ms());
        let clock_offset_ms = offset
            .filter(|offset| offset.abs() > CLOCK_TOLERANCE_MS)
            .unwrap_or(0);
        let (location, sent) = (
            objects::with_scheme(&pointer.location),
            pointer.metadata.take(),
        );
        if location.is_empty() {
            return Err(Problem::new(
                Cause::Corrupt,
                "the catalog names no metadata file for the table",
            ));
        }
        let is_same = |earlier: &&Self| {
            earlier.pointer.location == pointer.location
                && sent
                    .as_ref()
                    .is_none_or(|sent| **sent == *earlier.version.file())
        };
        if let Some(earlier) = earlier.filter(is_same) {
            return Ok(Self {
                pointer,
                clock_offset_ms,
                ..earlier.clone()
            });
        }
        let (file, paths) = match sent {
            Some(file) => (file, PathResolution::FromCatalog),
            None => (env.storage.read(&location).await?, paths.clone()),
        };
        let (storage, decoder, read) = (
            env.storage.clone(),
            env.decoder.clone(),
            earlier.map(|earlier| &*earlier.version),
        );
        let version = TableVersion::new(storage, decoder, &location, paths, file, read)?;
        if earlier.is_some_and(|earlier| {
            earlier.metadata().table_uuid.is_some()
                && earlier.metadata().table_uuid != version.metadata().table_uuid
        }) {
            return Err(Problem::new(
                Cause::Conflict,
                "another table has taken this name since the preview",
            ));
        }
        let text =
            json_text(version.file()).map_err(|error| file_format_error(&location, error))?;
        let document =
            Rc::new(RawObject::parse(&text).map_err(|problem| problem.in_file(&location))?);
        Ok(Self {
            pointer,
            version: Rc::new(version),
            document,
            clock_offset_ms,
        })
    }

    /// The first version of a table that no catalog has yet.
    pub(crate) fn staged(env: &WriteEnv, file: &[u8]) -> Result<Self> {
        Self::unstored(env, file, None)
    }

    pub(crate) fn staged_next(&self, env: &WriteEnv, document: &RawObject) -> Result<Self> {
        Self::unstored(env, document.text().as_bytes(), Some(&self.version))
    }

    fn unstored(env: &WriteEnv, file: &[u8], earlier: Option<&TableVersion>) -> Result<Self> {
        let (storage, decoder) = (env.storage.clone(), env.decoder.clone());
        let version = TableVersion::new(
            storage,
            decoder,
            "the new metadata",
            PathResolution::FromCatalog,
            file.to_vec().into(),
            earlier,
        )?;
        Ok(Self {
            pointer: TablePointer::default(),
            version: Rc::new(version),
            document: Rc::new(RawObject::parse(file)?),
            clock_offset_ms: 0,
        })
    }

    pub(crate) fn is_staged(&self) -> bool {
        self.pointer.location.is_empty()
    }

    pub fn metadata(&self) -> &TableMetadata {
        self.version.metadata()
    }

    pub(crate) fn refusal_if_moved(&self) -> Option<Problem> {
        self.version.is_moved().then(|| {
            let detail = format!(
                "the table is read as moved, and its files are recorded under {}",
                self.metadata().location
            );
            Problem::refused(detail, "Change it where it was written, with an engine.")
        })
    }

    /// By the server's clock where this computer's is far off.
    pub(crate) fn now_ms(&self, env: &WriteEnv) -> i64 {
        env.catalog_io.now_ms() + self.clock_offset_ms
    }

    /// Later than all that the table records, as engines refuse logs that run backwards.
    pub(crate) fn next_timestamp_ms(&self, env: &WriteEnv) -> i64 {
        let metadata = self.metadata();
        let last = metadata
            .last_updated_ms
            .max(metadata.snapshot_log.last().map(|entry| entry.timestamp_ms));
        self.now_ms(env).max(last.unwrap_or(0).saturating_add(1))
    }

    pub fn schema(&self) -> Result<&Schema> {
        self.metadata()
            .schema(self.metadata().current_schema_id)
            .ok_or_else(|| self.lacks("its current schema"))
    }

    pub fn spec(&self) -> Result<&PartitionSpec> {
        self.metadata()
            .partition_spec(self.metadata().default_spec_id)
            .ok_or_else(|| self.lacks("its default partition spec"))
    }

    pub(crate) fn spec_with_id(&self, id: i32) -> Result<&PartitionSpec> {
        self.metadata()
            .partition_spec(id)
            .ok_or_else(|| self.lacks(&format!("its partition spec {id}")))
    }

    pub(crate) fn lacks(&self, what: &str) -> Problem {
        Problem::new(Cause::Corrupt, format!("it lacks {what}")).in_file(self.version.location())
    }

    pub(crate) fn raw_schema(&self) -> Result<RawObject> {
        let id = self.metadata().current_schema_id;
        let all: Vec<RawObject> = self.document.get("schemas")?.unwrap_or_default();
        let current = all
            .into_iter()
            .find(|one| one.is("schema-id", id) || id == 0 && !one.has("schema-id"));
        current
            .or(self.document.get("schema")?)
            .ok_or_else(|| self.lacks("its current schema"))
    }

    /// The counters are the highest of what is recorded and what is in use, so that no id is given twice.
    pub(crate) fn last_column_id(&self) -> Result<i32> {
        let used = self
            .metadata()
            .schemas
            .iter()
            .flat_map(Schema::flatten)
            .map(|placed| placed.field.id);
        Ok(used
            .chain(self.document.get("last-column-id")?)
            .max()
            .unwrap_or(0))
    }

    pub(crate) fn last_partition_id(&self) -> Result<i32> {
        let used = self
            .metadata()
            .partition_specs
            .iter()
            .flat_map(|spec| &spec.fields)
            .map(|field| field.field_id);
        Ok(used
            .chain(self.document.get("last-partition-id")?)
            .fold(999, i32::max))
    }

    pub(crate) fn last_sequence_number(&self) -> Result<i64> {
        let used = self
            .metadata()
            .snapshots()
            .iter()
            .map(|snapshot| snapshot.sequence_number);
        Ok(used
            .chain(self.document.get("last-sequence-number")?)
            .max()
            .unwrap_or(0))
    }
}

pub(crate) fn metadata_folder(metadata: &TableMetadata) -> String {
    match metadata.properties.get("write.metadata.path") {
        Some(path) => path.trim_end_matches('/').to_owned(),
        None => format!("{}/metadata", metadata.location.trim_end_matches('/')),
    }
}
