//! Files that are to become a table's rows, so that every footer is read and no column is missed.

use std::rc::Rc;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::{Cause, FileType, Problem, Result, Storage, parent};
use icesonde_reader::{DataFile, FileEncoding, stored_fields};
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};

use crate::chunks::TextFiles;
use crate::folder::FolderFile;
use crate::union::unite;
use crate::{
    CsvOptions, ExternalTable, InferenceProgress, READS_IN_FLIGHT, TextTable, folder, number,
};

const MAX_FILES: usize = 20_000;

/// A file or a folder that has been listed, and not yet read. It may be of ORC files.
pub struct ListedSource {
    location: String,
    file_type: FileType,
    pub(crate) members: Rc<[FolderFile]>,
    options: CsvOptions,
}

impl ListedSource {
    pub async fn of(storage: &dyn Storage, location: &str) -> Result<Self> {
        let (file_type, members) = folder::members(storage, location, true).await?;
        Ok(Self {
            location: location.to_owned(),
            file_type,
            members: members.into(),
            options: CsvOptions::default(),
        })
    }

    /// With any option, the files are CSV whatever their extension.
    pub async fn with_options(
        storage: &dyn Storage,
        location: &str,
        options: &CsvOptions,
    ) -> Result<Self> {
        if *options == CsvOptions::default() {
            return Self::of(storage, location).await;
        }
        let members = folder::csv_members(storage, location).await?.into();
        Ok(Self {
            location: location.to_owned(),
            file_type: FileType::Csv,
            members,
            options: options.clone(),
        })
    }

    pub(crate) fn text_files(&self) -> TextFiles {
        TextFiles::new(self.file_type, self.members.clone(), self.options.clone())
    }

    /// ORC counts as Parquet.
    pub fn file_type(&self) -> FileType {
        self.file_type
    }

    pub fn bytes(&self) -> u64 {
        self.members
            .iter()
            .filter_map(|one| one.size)
            .fold(0, u64::saturating_add)
    }

    pub fn keys(&self) -> Result<Vec<String>> {
        Ok(folder::keys(&self.members, &[])?
            .into_iter()
            .map(|key| key.name)
            .collect())
    }

    /// Of its first file.
    pub async fn is_orc(&self, storage: &dyn Storage) -> Result<bool> {
        Ok(matches!(
            columnar(storage, &self.members[0]).await?.encoding,
            FileEncoding::Orc
        ))
    }

    /// Of Parquet or ORC files. A key that is a string in `wanted` keeps its text as it was written.
    pub async fn open(
        &self,
        storage: Arc<dyn Storage>,
        wanted: &[NestedField],
    ) -> Result<ExternalTable> {
        self.check_count()?;
        let owner = self
            .owner(&*storage, |below| below.starts_with("data/"))
            .await;
        if let Some(owner) = owner.filter(|_| self.members[0].location != self.location) {
            return Err(Problem::new(Cause::Refused, format!("it is a data folder of the Iceberg table at {owner}, so it may hold rows that were deleted, or that are there twice"))
                .in_file(&self.location)
                .remedy("To copy the table, use a query that names it."));
        }
        let mut table = ExternalTable::with_keys(
            read_footers(storage, &self.members).await?,
            &self.members,
            wanted,
        )?;
        table
            .fields
            .iter_mut()
            .for_each(|field| field.field_type.restrict_to_table_types());
        table.notes.extend(owner.map(|owner| {
            format!("This file is of the Iceberg table at {owner}, whose delete files are not applied to it.")
        }));
        Ok(table)
    }

    /// For files that another table is to use where they lie.
    pub async fn check_outside_tables(&self, storage: &dyn Storage) -> Result<()> {
        let Some(owner) = self.owner(storage, |_| true).await else {
            return Ok(());
        };
        Err(Problem::new(
            Cause::Refused,
            format!("it lies in the folder of the Iceberg table at {owner}, whose clean-up would delete its files"),
        )
        .in_file(&self.location)
        .remedy("Move the files out of that folder first."))
    }

    /// The table in whose folder the files lie, if that can be seen. `counts` is given the path below that folder.
    async fn owner(&self, storage: &dyn Storage, counts: fn(&str) -> bool) -> Option<&str> {
        let folders =
            std::iter::successors(Some(parent(&self.location)), |folder| Some(parent(folder)));
        for folder in folders.take_while(|folder| folder.contains("://")) {
            if counts(&format!("{}/", &self.location[folder.len() + 1..]))
                && let Ok(listed) = storage.list(&format!("{folder}/metadata")).await
                && listed.iter().any(|one| one.name.contains(".metadata.json"))
            {
                return Some(folder);
            }
        }
        None
    }

    /// Of text files. A column takes its type from `wanted`, if it is there.
    pub async fn survey(
        &self,
        storage: Arc<dyn Storage>,
        wanted: &[NestedField],
        tell: impl AsyncFn(InferenceProgress) -> Result<()>,
    ) -> Result<TextTable> {
        self.check_count()?;
        let table = TextTable::survey(storage, self.text_files(), wanted, tell).await;
        table
            .and_then(|table| table.with_folder_keys(wanted))
            .map_err(|problem| problem.or_in_file(&self.location))
    }

    fn check_count(&self) -> Result<()> {
        if self.members.len() > MAX_FILES {
            let detail = format!("it has more than {} thousand files", MAX_FILES / 1000);
            return Err(Problem::new(Cause::TooLarge, detail).in_file(&self.location));
        }
        Ok(())
    }
}

/// Hive gives neither kind an extension.
async fn columnar(storage: &dyn Storage, member: &FolderFile) -> Result<DataFile> {
    let is_orc = FileType::of(&member.location).is_none()
        && (folder::is_orc(&member.location)
            || storage.read_range(&member.location, 0..3).await?.bytes == "ORC");
    let encoding = if is_orc {
        FileEncoding::Orc
    } else {
        FileEncoding::Parquet
    };
    Ok(DataFile {
        location: member.location.clone(),
        encoding,
        size: member.size,
        record_count: None,
    })
}

pub(crate) async fn read_footers(
    storage: Arc<dyn Storage>,
    members: &[FolderFile],
) -> Result<crate::Read> {
    let describe = async |member| {
        let file = columnar(&*storage, member).await?;
        let (fields, rows) = stored_fields(storage.clone(), &file).await?;
        Result::Ok((
            fields,
            DataFile {
                record_count: Some(rows),
                ..file
            },
        ))
    };
    let (mut described, mut all, mut files) = (
        stream::iter(members)
            .map(describe)
            .buffered(READS_IN_FLIGHT),
        Vec::new(),
        Vec::new(),
    );
    while let Some((fields, file)) = described.try_next().await? {
        unite(&mut all, fields, widen_declared)
            .map_err(|problem| problem.in_file(&file.location))?;
        files.push(file);
    }
    number(&mut all, &mut 0);
    Ok((all, files, Vec::new()))
}

/// Takes the wider of two types that files declare for a column, and fails if neither holds the other.
pub(crate) fn widen_declared(known: &mut NestedField, other: Type) -> Result<()> {
    use PrimitiveType as P;
    let holds = |wide: &Type, narrow: &Type| match (wide, narrow) {
        (_, Type::Primitive(P::Unknown)) => true,
        (Type::Primitive(wide), Type::Primitive(narrow)) => match (wide, narrow) {
            (
                P::Decimal { precision, scale } | P::WideDecimal { precision, scale },
                P::Decimal {
                    precision: fewer,
                    scale: same,
                }
                | P::WideDecimal {
                    precision: fewer,
                    scale: same,
                },
            ) => scale == same && precision >= fewer,
            (P::Long, P::Int)
            | (P::Double, P::Float)
            | (P::TimeNs, P::Time)
            | (P::TimestampNs, P::Timestamp)
            | (P::TimestamptzNs, P::Timestamptz) => true,
            _ => wide == narrow,
        },
        _ => false,
    };
    if holds(&known.field_type, &other) {
        return Ok(());
    }
    if !holds(&other, &known.field_type) {
        let NestedField {
            name, field_type, ..
        } = known;
        let detail = format!(
            "its column {name} is of type {other}, but of type {field_type} in an earlier file"
        );
        return Err(Problem::new(Cause::BadInput, detail)
            .remedy("Take the files of each type by themselves."));
    }
    known.field_type = other;
    Ok(())
}
