//! ORC files: the wanted columns' streams, of the stripes that might match.

use std::io::{self, Read};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use bytes::{Buf, Bytes};
use futures::FutureExt;
use icesonde_format::datum::Datum;
use icesonde_format::predicate::{Stats, Test};
use icesonde_format::reserved::is_reserved;
use icesonde_format::value_kind::ValueKind;
use icesonde_storage::{Cause, Problem, Result, Storage};
use orc_rust::array_decoder::NaiveStripeDecoder;
use orc_rust::compression::Decompressor;
use orc_rust::projection::ProjectionMask;
use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{Footer, PostScript, StripeFooter, Type};
use orc_rust::reader::ChunkReader;
use orc_rust::reader::metadata::{FileMetadata, read_metadata};
use orc_rust::schema::RootDataType;
use orc_rust::statistics::TypeStatistics;
use orc_rust::stripe::{Stripe, StripeMetadata};
use prost::Message;

use super::{Chunks, DataFile, Decoder, Request, Split, batch_rows, ready};
use crate::arrays::{element_field, map_type};
use crate::convert::NANOS_AS_DECIMAL;
use crate::ranges::RangedFile;
use crate::stored::Stored;
use crate::tail::{Framing, footer_range};
use crate::undecodable;

const FRAMING: Framing = Framing { name: "ORC", magics: &[b"ORC"], tail_length: 4, after_magic: 1 };
/// The most that unpacking multiplies a stripe's size, as a guess for choosing a batch's length.
const USUAL_RATIO: u64 = 4;

struct OrcFile {
    file: RangedFile,
    metadata: FileMetadata,
    projected: RootDataType,
    schema: SchemaRef,
}

pub(super) async fn open(storage: Arc<dyn Storage>, file: &DataFile, request: Request) -> Result<Vec<Split>> {
    let file = RangedFile::open(storage, &file.location, file.size, &FRAMING).await?;
    let (metadata, footer) = read_footer(&file).await?;
    let mut leaf_columns = Vec::new();
    let (root, DataType::Struct(fields)) = describe(&footer.types, 0, "", &mut leaf_columns)? else {
        return Err(Problem::new(Cause::Corrupt, "its rows are not structs"));
    };
    let stored = request.identify(root.children)?;
    let (decoder, wanted) = Decoder::by_top_level(request, &stored)?;
    let columns =
        metadata.root_data_type().children().iter().zip(&fields).zip(wanted).filter(|(_, is_wanted)| *is_wanted);
    let (indexes, fields): (Vec<_>, Vec<_>) =
        columns.map(|((column, field), _)| (column.data_type().column_index(), field.clone())).unzip();
    let projected = metadata.root_data_type().project(&ProjectionMask::roots(metadata.root_data_type(), indexes));
    let orc = Rc::new(OrcFile { file, metadata, projected, schema: Arc::new(Schema::new(fields)) });

    let (mut splits, mut first_row) = (Vec::new(), 0_u64);
    for stripe in orc.metadata.stripe_metadatas() {
        let rows = first_row..first_row.saturating_add(stripe.number_of_rows());
        first_row = rows.end;
        let stats = |test: &Test| {
            let leaf = decoder.projection.leaf_of.get(&test.field_id).filter(|_| !is_reserved(test.field_id));
            leaf.and_then(|leaf| stripe_stats(stripe, *leaf_columns.get(*leaf)?, test.kind)).unwrap_or_default()
        };
        if decoder.request.predicate.ruled_out_by(&stats).is_some() {
            continue;
        }
        splits.push(match decoder.leaves.is_empty() {
            true => ready(decoder.clone().of_constants(vec![rows])),
            false => Split {
                bytes: stripe.data_length(),
                run: orc.clone().read_stripe(stripe.clone(), decoder.clone(), rows).boxed_local(),
            },
        });
    }
    Ok(splits)
}

async fn read_footer(file: &RangedFile) -> Result<(FileMetadata, Footer)> {
    let broken = |reason: String| undecodable("its ORC footer", reason);
    let (length, before) = file.tail.split_last().unwrap_or((&0, &[]));
    let script = before.len().checked_sub((*length).into()).map(|start| &before[start..]).unwrap_or_default();
    let script_length = script.len() as u64 + 1;
    let script = PostScript::decode(script).map_err(|error| broken(error.to_string()))?;
    let needed = script.footer_length().saturating_add(script.metadata_length()).saturating_add(script_length);
    let start = footer_range(file.size, needed.max(file.tail.len() as u64))?.start;
    let end = file.read_one(start..file.size).await?;
    let footer_end = end.len() - script_length as usize;
    let footer = end.slice(footer_end - script.footer_length() as usize..footer_end);

    let metadata = read_metadata(&mut Fetched { size: file.size, parts: vec![(start, end)] })
        .map_err(|error| broken(error.to_string()))?;
    let footer: Footer = unpack(footer, &metadata)?;
    if footer.encryption.as_ref().is_some_and(|encryption| !encryption.variants.is_empty()) {
        return Err(Problem::new(Cause::Unsupported, "it has encrypted ORC columns"));
    }
    Ok((metadata, footer))
}

fn unpack<T: Message + Default>(packed: Bytes, metadata: &FileMetadata) -> Result<T> {
    let mut bytes = Vec::new();
    Decompressor::new(packed, metadata.compression(), Vec::new())
        .read_to_end(&mut bytes)
        .map_err(|error| undecodable("an ORC footer", error))?;
    T::decode(&bytes[..]).map_err(|error| undecodable("an ORC footer", error))
}

/// The type at `index`, and the Arrow type to read it as. Appends each of its primitives' column numbers to `leaves`.
fn describe(types: &[Type], index: usize, name: &str, leaves: &mut Vec<usize>) -> Result<(Stored, DataType)> {
    let invalid = || Problem::new(Cause::Corrupt, "its ORC schema is not valid");
    let own =
        types.get(index).filter(|own| own.subtypes.iter().all(|child| *child as usize > index)).ok_or_else(invalid)?;
    let id = own.attributes.iter().find(|pair| pair.key() == "iceberg.id").and_then(|pair| pair.value().parse().ok());
    let name_of = |place: usize| own.field_names.get(place).map_or("", String::as_str);
    let children =
        own.subtypes.iter().enumerate().map(|(place, child)| describe(types, *child as usize, name_of(place), leaves));
    let (mut children, mut child_types): (Vec<_>, Vec<_>) = children.collect::<Result<Vec<_>>>()?.into_iter().unzip();
    leaves.extend(children.is_empty().then_some(index));
    let mut last = || children.pop().zip(child_types.pop()).ok_or_else(invalid);
    let data_type = match own.kind() {
        Kind::List => {
            return last().map(|(element, of)| (Stored::list(name, id, element), DataType::List(element_field(of))));
        }
        Kind::Map => {
            let ((value, value_type), (key, key_type)) = (last()?, last()?);
            return Ok((Stored::map(name, id, key, value), map_type(key_type, value_type)));
        }
        Kind::Struct => DataType::Struct(
            child_types.into_iter().enumerate().map(|(place, of)| Field::new(name_of(place), of, true)).collect(),
        ),
        Kind::Boolean => DataType::Boolean,
        Kind::Byte => DataType::Int8,
        Kind::Short => DataType::Int16,
        Kind::Int => DataType::Int32,
        Kind::Long => DataType::Int64,
        Kind::Float => DataType::Float32,
        Kind::Double => DataType::Float64,
        Kind::String | Kind::Varchar | Kind::Char => DataType::Utf8,
        Kind::Binary => DataType::Binary,
        Kind::Decimal => DataType::Decimal128(own.precision() as u8, own.scale() as i8),
        Kind::Date => DataType::Date32,
        Kind::Timestamp | Kind::TimestampInstant => NANOS_AS_DECIMAL,
        Kind::Union => return Err(Problem::new(Cause::Unsupported, format!("its column {name} is an ORC union"))),
    };
    Ok((Stored::new(name, id, children), data_type))
}

/// Writers disagree on the bounds of floats, decimals and timestamps, so those give only their null counts.
fn stripe_stats(stripe: &StripeMetadata, column: usize, kind: ValueKind) -> Option<Stats> {
    let own = stripe.column_statistics().get(column)?;
    let bounds = match (kind, own.type_statistics()) {
        (ValueKind::Integer, Some(TypeStatistics::Integer { min, max, .. })) => Some([*min, *max].map(Datum::Long)),
        (ValueKind::Date, Some(TypeStatistics::Date { min, max })) => {
            Some([*min, *max].map(|days| Datum::Long(days.into())))
        }
        (
            ValueKind::String,
            Some(TypeStatistics::String { lower_bound, upper_bound, is_exact_min: true, is_exact_max: true, .. }),
        ) => Some([lower_bound, upper_bound].map(|text| Datum::Bytes(text.as_bytes().to_vec()))),
        _ => None,
    };
    let (lower, upper) = bounds.map(<(_, _)>::from).unzip();
    // A count that was left out reads as zero.
    let nulls =
        stripe.number_of_rows().checked_sub(own.number_of_values()).filter(|nulls| *nulls == 0 || own.has_null());
    Some(Stats::of_bounds(kind, lower, upper, nulls, stripe.number_of_rows()))
}

impl OrcFile {
    async fn read_stripe(
        self: Rc<Self>,
        stripe: StripeMetadata,
        decoder: Rc<Decoder>,
        rows: Range<u64>,
    ) -> Result<Chunks> {
        let start = stripe.offset().saturating_add(stripe.index_length()).saturating_add(stripe.data_length());
        let packed = self.file.read_one(start..start.saturating_add(stripe.footer_length())).await?;
        let footer: StripeFooter = unpack(packed.clone(), &self.metadata)?;
        if let Some(zone) = footer.writer_timezone.as_ref().filter(|zone| zone.parse::<chrono_tz::Tz>().is_err()) {
            return Err(Problem::new(
                Cause::Unsupported,
                format!("it was written in the unknown time zone \"{zone}\""),
            ));
        }
        let (mut ranges, mut offset) = (Vec::new(), stripe.offset());
        for stream in &footer.streams {
            let range = offset..offset.saturating_add(stream.length());
            offset = range.end;
            ranges.extend(self.projected.contains_column_index(stream.column() as usize).then_some(range));
        }
        let streams = self.file.read(&ranges).await?;
        let bytes: u64 = streams.iter().map(|stream| stream.len() as u64).sum();
        let parts = ranges.iter().map(|range| range.start).zip(streams).chain([(start, packed)]).collect();

        let step = batch_rows(stripe.number_of_rows(), bytes * USUAL_RATIO, decoder.leaves.len());
        let broken = |error| undecodable("an ORC stripe", error);
        let stripe =
            Stripe::new(&mut Fetched { size: self.file.size, parts }, &self.metadata, &self.projected, &stripe)
                .map_err(broken)?;
        let batches = NaiveStripeDecoder::new(stripe, self.schema.clone(), step).map_err(broken)?;
        let batches =
            batches.map(move |batch| batch.map(|batch| (batch.columns().to_vec(), batch.num_rows())).map_err(broken));
        Ok(decoder.chunks(Box::new(batches), vec![rows]))
    }
}

/// The parts of a file that have been fetched, by their offsets.
struct Fetched {
    size: u64,
    parts: Vec<(u64, Bytes)>,
}

impl ChunkReader for Fetched {
    type T = bytes::buf::Reader<Bytes>;

    fn len(&self) -> u64 {
        self.size
    }

    fn get_read(&self, offset: u64) -> io::Result<Self::T> {
        Ok(self.get_bytes(offset, self.size.saturating_sub(offset))?.reader())
    }

    fn get_bytes(&self, offset: u64, length: u64) -> io::Result<Bytes> {
        let within = |(start, bytes): &(u64, Bytes)| {
            let from = offset.checked_sub(*start)?;
            (from.checked_add(length)? <= bytes.len() as u64)
                .then(|| bytes.slice(from as usize..(from + length) as usize))
        };
        self.parts.iter().find_map(within).ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
    }
}
