//! The version of a table that a change is based on.

use std::collections::HashSet;
use std::rc::Rc;

use icesonde_client::ecs::objects;
use icesonde_core::{Cause, PathResolution, Problem, Result};
use icesonde_reader::format_problem;
use icesonde_spec::metadata::{DRAFT_FORMAT_VERSION, TableMetadata, json_text};
use icesonde_spec::partition::PartitionSpec;
use icesonde_spec::schema::Schema;

use crate::raw_object::RawObject;
use crate::table_pointer::TablePointer;
use crate::table_version::TableVersion;
use crate::write_env::WriteEnv;

/// A smaller difference between the two clocks is put down to the request's own delay.
const CLOCK_TOLERANCE_MS: i64 = 2 * 60 * 1000;

/// The last partition field id of a table that has had none, as the first one is 1000.
pub(crate) const UNPARTITIONED_LAST_FIELD_ID: i32 = 999;

/// The version of a table that a plan is made for, and that a commit replaces.
#[derive(Clone)]
pub struct BaseVersion {
    /// What the catalog said of the table. Its location is empty for a staged version.
    pub pointer: TablePointer,
    /// The table, opened at this version.
    pub version: Rc<TableVersion>,
    /// The metadata file as raw JSON, from which the next one is made.
    pub document: Rc<RawObject>,
    /// How far the server's clock is ahead of this computer's, or 0 if it is within the tolerance.
    clock_offset_ms: i64,
}

impl BaseVersion {
    /// Loads the version that `pointer` names, and reuses what an `earlier` one has read.
    ///
    /// It is an error if the earlier one was of another table, by its UUID.
    pub(crate) async fn load(
        env: &WriteEnv,
        mut pointer: TablePointer,
        paths: &PathResolution,
        earlier: Option<&Self>,
    ) -> Result<Self> {
        let clock_offset_ms = clock_offset_ms(env, &pointer);
        let location = objects::with_scheme(&pointer.location);
        let served_file = pointer.metadata.take();
        if location.is_empty() {
            return Err(Problem::new(
                Cause::Corrupt,
                "the catalog names no metadata file for the table",
            ));
        }

        if let Some(earlier) = earlier
            && earlier.pointer.location == pointer.location
            && served_file
                .as_deref()
                .is_none_or(|file| file == earlier.version.file())
        {
            return Ok(Self {
                pointer,
                clock_offset_ms,
                ..earlier.clone()
            });
        }

        let paths = match served_file {
            Some(_) => PathResolution::FromCatalog,
            None => paths.clone(),
        };
        let file = match served_file {
            Some(file) => file,
            None => env.storage.read(&location).await?,
        };
        let version = TableVersion::new(
            env.storage.clone(),
            env.decoder.clone(),
            &location,
            paths,
            file,
            earlier.map(|earlier| &*earlier.version),
        )?;
        if version.metadata().format_version >= DRAFT_FORMAT_VERSION {
            return Err(draft_version_refusal().in_file(&location));
        }
        if let Some(earlier) = earlier
            && earlier.metadata().table_uuid.is_some()
            && earlier.metadata().table_uuid != version.metadata().table_uuid
        {
            return Err(Problem::new(
                Cause::Conflict,
                "another table has taken this name since the preview",
            ));
        }

        let text = json_text(version.file()).map_err(|error| format_problem(&location, error))?;
        let document = RawObject::parse(&text).map_err(|problem| problem.in_file(&location))?;
        Ok(Self {
            pointer,
            version: Rc::new(version),
            document: Rc::new(document),
            clock_offset_ms,
        })
    }

    /// Opens the first version of a table that no catalog has yet.
    pub(crate) fn staged(env: &WriteEnv, file: &[u8]) -> Result<Self> {
        Self::in_memory(env, file, None)
    }

    /// Opens `document` as the version that follows this one, without storing it.
    pub(crate) fn staged_next(&self, env: &WriteEnv, document: &RawObject) -> Result<Self> {
        Self::in_memory(env, document.text().as_bytes(), Some(&self.version))
    }

    fn in_memory(env: &WriteEnv, file: &[u8], earlier: Option<&TableVersion>) -> Result<Self> {
        let version = TableVersion::new(
            env.storage.clone(),
            env.decoder.clone(),
            "the new metadata file",
            PathResolution::FromCatalog,
            file.to_vec().into(),
            earlier,
        )?;
        if version.metadata().format_version >= DRAFT_FORMAT_VERSION {
            return Err(draft_version_refusal());
        }
        Ok(Self {
            pointer: TablePointer::default(),
            version: Rc::new(version),
            document: Rc::new(RawObject::parse(file)?),
            clock_offset_ms: 0,
        })
    }

    /// Whether no catalog has this version, so that a commit on it creates the table.
    pub(crate) fn is_staged(&self) -> bool {
        self.pointer.location.is_empty()
    }

    /// The parsed metadata of this version.
    pub fn metadata(&self) -> &TableMetadata {
        self.version.metadata()
    }

    /// Why the table may not be changed, if it is read elsewhere than where it was written.
    pub(crate) fn refusal_if_moved(&self) -> Option<Problem> {
        if !self.version.is_moved() {
            return None;
        }
        let detail = format!(
            "the table is read from a copy, and its metadata records its files under {}",
            self.metadata().location
        );
        Some(Problem::refused(
            detail,
            "Change the table at its original location, with a query engine.",
        ))
    }

    /// The time now, by the server's clock where this computer's is far off.
    pub(crate) fn now_ms(&self, env: &WriteEnv) -> i64 {
        env.catalog_io.now_ms() + self.clock_offset_ms
    }

    /// A time later than all that the table records, as engines refuse logs that run backwards.
    pub(crate) fn next_timestamp_ms(&self, env: &WriteEnv) -> i64 {
        let metadata = self.metadata();
        let last_logged_ms = metadata.snapshot_log.last().map(|entry| entry.timestamp_ms);
        let latest_ms = metadata.last_updated_ms.max(last_logged_ms).unwrap_or(0);
        self.now_ms(env).max(latest_ms.saturating_add(1))
    }

    /// The current schema. An error means that the metadata lacks it.
    pub fn schema(&self) -> Result<&Schema> {
        self.metadata()
            .schema(self.metadata().current_schema_id)
            .ok_or_else(|| self.metadata_lacks("its current schema"))
    }

    /// The default partition spec. An error means that the metadata lacks it.
    pub fn spec(&self) -> Result<&PartitionSpec> {
        self.metadata()
            .partition_spec(self.metadata().default_spec_id)
            .ok_or_else(|| self.metadata_lacks("its default partition spec"))
    }

    /// The partition spec with this id. An error means that the metadata lacks it.
    pub(crate) fn spec_with_id(&self, id: i32) -> Result<&PartitionSpec> {
        self.metadata()
            .partition_spec(id)
            .ok_or_else(|| self.metadata_lacks(&format!("its partition spec {id}")))
    }

    fn metadata_lacks(&self, what: &str) -> Problem {
        Problem::new(
            Cause::Corrupt,
            format!("the table metadata is missing {what}"),
        )
        .in_file(self.version.location())
    }

    /// The current schema as the metadata file spells it, with the members that are not known here.
    pub(crate) fn raw_schema(&self) -> Result<RawObject> {
        let id = self.metadata().current_schema_id;
        let schemas: Vec<RawObject> = self.document.get("schemas")?.unwrap_or_default();
        let current = schemas.into_iter().find(|schema| {
            schema.has_number("schema-id", id) || (id == 0 && !schema.has("schema-id"))
        });
        let version_1_schema = self.document.get("schema")?;
        current
            .or(version_1_schema)
            .ok_or_else(|| self.metadata_lacks("its current schema"))
    }

    /// The highest column id that is recorded or in use, so that no id is given twice.
    pub(crate) fn last_column_id(&self) -> Result<i32> {
        let recorded = self.document.get("last-column-id")?;
        let columns = self.metadata().schemas.iter().flat_map(Schema::flatten);
        let in_use = columns.map(|column| column.field.id);
        Ok(in_use.chain(recorded).max().unwrap_or(0))
    }

    /// The highest partition field id that is recorded or in use.
    pub(crate) fn last_partition_id(&self) -> Result<i32> {
        let recorded = self.document.get("last-partition-id")?;
        let specs = &self.metadata().partition_specs;
        let fields = specs.iter().flat_map(|spec| &spec.fields);
        let in_use = fields.map(|field| field.field_id);
        Ok(in_use
            .chain(recorded)
            .fold(UNPARTITIONED_LAST_FIELD_ID, i32::max))
    }

    /// The highest sequence number that is recorded or in use.
    pub(crate) fn last_sequence_number(&self) -> Result<i64> {
        let recorded = self.document.get("last-sequence-number")?;
        let snapshots = self.metadata().snapshots().iter();
        let in_use = snapshots.map(|snapshot| snapshot.sequence_number);
        Ok(in_use.chain(recorded).max().unwrap_or(0))
    }
}

fn clock_offset_ms(env: &WriteEnv, pointer: &TablePointer) -> i64 {
    let Some(server_ms) = pointer.date_ms else {
        return 0;
    };
    let offset_ms = server_ms - env.catalog_io.now_ms();
    if offset_ms.abs() > CLOCK_TOLERANCE_MS {
        offset_ms
    } else {
        0
    }
}

/// The folder for a table's new metadata files and manifests, without a slash at its end.
pub(crate) fn metadata_folder(metadata: &TableMetadata) -> String {
    match metadata.properties.get("write.metadata.path") {
        Some(path) => path.trim_end_matches('/').to_owned(),
        None => format!("{}/metadata", metadata.location.trim_end_matches('/')),
    }
}

/// The ids of a schema's fields, at every depth.
pub(crate) fn field_ids(schema: &Schema) -> HashSet<i32> {
    let columns = schema.flatten();
    columns.iter().map(|column| column.field.id).collect()
}

fn draft_version_refusal() -> Problem {
    Problem::refused(
        "the table has format version 4, which is a draft that Icesonde does not write",
        "Use an engine that writes this format version.",
    )
}
