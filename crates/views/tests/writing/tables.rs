//! Fills and reads the tables of a [`Store`].

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema};
use futures::TryStreamExt;
use icesonde_core::PathResolution;
use icesonde_protocol::change::ChangeStage;
use icesonde_reader::text::value_text;
use icesonde_scan::contents::{DeleteHandling, SnapshotContents};
use icesonde_spec::datum::Datum;
use icesonde_spec::manifest::{FileContent, FileFormat};
use icesonde_spec::manifest_entry::ManifestEntry;
use icesonde_spec::manifest_list::ManifestContent;
use icesonde_spec::predicate::{FilterPurpose, Predicate};
use icesonde_spec::reserved::lineage_fields;
use icesonde_spec::writing::{
    ContentFile, EntryOrigin, ManifestWriter, NewSnapshot, WrittenManifest, write_manifest_list,
};
use icesonde_table::manifest_decoder::InlineDecoder;
use icesonde_transaction::table_version::TableVersion;
use parquet::arrow::{ArrowWriter, PARQUET_FIELD_ID_META_KEY};
use serde_json::{Value as Json, json};

use crate::harness::{NOW_MS, Store, run_to_completion};

/// Encodes a batch as a Parquet file, with the writer's default settings.
pub fn parquet(batch: &RecordBatch) -> Vec<u8> {
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

impl Store {
    /// Stores a file to import under a new name, and returns its location.
    pub fn put_input(&self, extension: &str, content: impl Into<Vec<u8>>) -> String {
        let location = format!("s3://in/{}.{extension}", self.names("s3://in").len());
        self.files.put(&location, content.into());
        location
    }

    /// Returns a store with the empty table `t`. `options` are more values of `create-table`.
    pub fn with_table(columns: &str, options: &[(&str, &str)]) -> Self {
        let store = Self::default();
        store.apply(
            "",
            "create-table",
            &[&[("name", "t"), ("columns", columns)], options].concat(),
        );
        store
    }

    /// Appends CSV text to `t`, and commits it.
    #[track_caller]
    pub fn append(&self, csv: &str) -> ChangeStage {
        self.apply("t", "append", &[("source", &self.put_input("csv", csv))])
    }

    /// Opens the current version of `t`.
    pub fn version(&self) -> TableVersion {
        let location = self.location("t");
        let decoder = Arc::new(InlineDecoder(self.files.clone()));
        TableVersion::new(
            self.files.clone(),
            decoder,
            &location,
            PathResolution::Recorded,
            self.read(&location).unwrap().into(),
            None,
        )
        .unwrap()
    }

    /// Reads the manifests of the current snapshot of `t`.
    pub fn contents(&self) -> SnapshotContents {
        run_to_completion(self.version().read_contents(&|_| ())).unwrap()
    }

    /// Returns how many live data files `t` has, and how many live delete files.
    pub fn file_counts(&self) -> (usize, usize) {
        (
            self.contents().data_files().len(),
            self.contents().delete_files().len(),
        )
    }

    /// Counts the data files of `t` that pruning by `condition` keeps.
    pub fn matching_file_count(&self, condition: &str) -> usize {
        run_to_completion(
            self.contents().matching_data_files(
                &self
                    .version()
                    .bind_filter(FilterPurpose::Pruning, condition)
                    .unwrap()
                    .predicate,
            ),
        )
        .unwrap()
        .len()
    }

    /// Reads the rows of `t` in the files' order, with `|` between cells and `∅` for null. `names`
    /// are column names with spaces between them, and may be those of row lineage.
    pub fn stored_rows(&self, names: &str) -> Vec<String> {
        let version = self.version();
        let contents = self.contents();
        let fields = [
            &version
                .metadata()
                .schema(version.metadata().current_schema_id)
                .unwrap()
                .fields[..],
            &lineage_fields(),
        ]
        .concat();
        let columns = names
            .split(' ')
            .map(|name| {
                fields
                    .iter()
                    .find(|field| field.name == name)
                    .unwrap()
                    .clone()
            })
            .collect();
        let batches: Vec<_> = run_to_completion(
            contents
                .scan(
                    contents.data_files(),
                    columns,
                    Predicate::Unknown,
                    DeleteHandling::Applied,
                )
                .unwrap()
                .try_collect(),
        )
        .unwrap();
        let row = |batch: &RecordBatch, row| {
            Vec::from_iter(
                batch
                    .columns()
                    .iter()
                    .map(|column| value_text(column, row).unwrap_or("∅".into())),
            )
            .join("|")
        };
        batches
            .iter()
            .flat_map(|batch| (0..batch.num_rows()).map(move |index| row(batch, index)))
            .collect()
    }

    /// Returns [`Self::stored_rows`], sorted as text.
    pub fn sorted_rows(&self, names: &str) -> Vec<String> {
        let mut rows = self.stored_rows(names);
        rows.sort();
        rows
    }

    /// Returns the last snapshot that the metadata of `t` lists.
    pub fn last_snapshot(&self) -> Json {
        self.metadata("t")["snapshots"]
            .as_array()
            .unwrap()
            .last()
            .unwrap()
            .clone()
    }

    /// Commits an equality delete on field 1, a long, as Flink would.
    pub fn delete_by_key(&self, ids: &[i64], spec_id: i32, partition: &[i64]) {
        let field = Field::new("id", DataType::Int64, true)
            .with_metadata([(PARQUET_FIELD_ID_META_KEY.into(), "1".into())].into());
        let column: ArrayRef = Arc::new(Int64Array::from(ids.to_vec()));
        let bytes = parquet(
            &RecordBatch::try_new(Arc::new(Schema::new(vec![field])), vec![column]).unwrap(),
        );
        let version = self.version();
        let mut json = self.metadata("t");
        let metadata = version.metadata();
        let number = json["last-sequence-number"].as_i64().unwrap() + 1;
        let stem = format!("s3://demo/t/metadata/flink-{number}");
        let file = ContentFile {
            content: FileContent::EqualityDeletes,
            file_path: format!("{stem}.parquet"),
            file_format: FileFormat::Parquet,
            spec_id,
            partition: partition
                .iter()
                .map(|value| Some(Datum::Long(*value)))
                .collect(),
            record_count: Some(ids.len() as u64),
            file_size_in_bytes: bytes.len() as u64,
            details: ManifestEntry {
                equality_ids: vec![1],
                ..ManifestEntry::default()
            },
        };
        let new = NewSnapshot {
            format_version: metadata.format_version,
            snapshot_id: number,
            parent_snapshot_id: metadata.current_snapshot_id.map(|id| id as i64),
            sequence_number: number,
            first_row_id: json["next-row-id"].as_i64(),
            sync: [0; 16],
        };

        let writer = ManifestWriter::new(
            metadata,
            metadata.partition_spec(spec_id).unwrap(),
            ManifestContent::Deletes,
            String::new(),
            String::new(),
        )
        .unwrap();
        let entry = writer
            .encode(
                &file,
                EntryOrigin::Added {
                    snapshot_id: number,
                    sequence_number: None,
                },
            )
            .unwrap();
        let WrittenManifest {
            bytes: manifest,
            row,
        } = writer
            .write(&[entry], &format!("{stem}.avro"), new.sync)
            .unwrap();
        let rows = Vec::from_iter(
            self.contents()
                .manifests()
                .map(|(listed, _)| listed.clone())
                .chain([row.added_by(&new)]),
        );
        json["snapshots"].as_array_mut().unwrap().push(json!({
            "snapshot-id": number,
            "parent-snapshot-id": new.parent_snapshot_id,
            "sequence-number": number,
            "timestamp-ms": NOW_MS,
            "manifest-list": format!("{stem}-list.avro"), "summary": { "operation": "overwrite" },
        }));
        for key in ["last-sequence-number", "current-snapshot-id"] {
            json[key] = number.into();
        }
        json["refs"]["main"] = json!({ "snapshot-id": number, "type": "branch" });
        json["metadata-log"]
            .as_array_mut()
            .unwrap()
            .push(json!({ "timestamp-ms": NOW_MS, "metadata-file": version.location() }));
        self.files.put(&file.file_path, bytes);
        self.files.put(&format!("{stem}.avro"), manifest);
        self.files.put(
            &format!("{stem}-list.avro"),
            write_manifest_list(metadata, &new, &rows).unwrap().bytes,
        );
        self.files
            .put(&format!("{stem}.metadata.json"), json.to_string());
        self.files.put(
            "s3://demo/t.table",
            format!("iceberg_metadata_location={stem}.metadata.json"),
        );
    }
}
