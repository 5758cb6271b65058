//! This crate has one check for each parser. A check takes any bytes, and panics only if the parser
//! has a fault.
//!
//! It returns whether the bytes were accepted, so that a test can tell that its inputs reach past
//! the first refusal.

use icesonde_client::bundle::ShareBundle;
use icesonde_spec::avro_data::AvroDataReader;
use icesonde_spec::manifest::{InheritedMetadata, Manifest};
use icesonde_spec::manifest_entry::ManifestEntry;
use icesonde_spec::manifest_list::read_manifest_list;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::puffin::{PuffinTail, TAIL_LENGTH};
use icesonde_spec::value_kind::{TimeUnit, ValueKind};
use icesonde_ui_model::route::Route;

/// The columnar decoder agrees with the plain one, and every entry can be read.
pub fn manifest(file: &[u8]) -> bool {
    let columns = Manifest::read(file, InheritedMetadata::default(), &[1, 2, 5]);
    let entries = ManifestEntry::read_all(file);
    let Ok(columns) = columns else {
        return false;
    };
    let Ok(entries) = entries else {
        return false;
    };

    assert_eq!(columns.len(), entries.len());
    assert_eq!(
        columns.first_row_ids(Some(i64::MAX - 9)).len(),
        entries.len()
    );
    for entry in 0..columns.len() {
        assert!(
            columns
                .partition_tuples
                .get(columns.partition[entry] as usize)
                .is_some()
        );
        std::hint::black_box((columns.file_path(entry), columns.content_size(entry)));
        std::hint::black_box(Vec::from_iter(
            columns.metrics.iter().map(|column| column.get(entry)),
        ));
    }
    assert!(columns.is_empty() || ManifestEntry::read(file, columns.len() - 1).is_ok());
    true
}

/// A manifest list is read, and each manifest's entries can be counted.
pub fn manifest_list(file: &[u8]) -> bool {
    read_manifest_list(file)
        .map(|rows| Vec::from_iter(rows.iter().map(|row| row.entry_count())))
        .is_ok()
}

/// Every record of an Avro data file is read, with its second field skipped.
pub fn avro_rows(file: &[u8]) -> bool {
    let Ok(mut data) = AvroDataReader::open(file) else {
        return false;
    };
    let wanted = Vec::from_iter((0..data.fields().len()).map(|index| index != 1));
    std::iter::from_fn(|| data.next_record(&wanted).transpose()).all(|record| record.is_ok())
}

/// No ref's ancestry is longer than the list of snapshots, and every schema can be flattened.
pub fn metadata(file: &[u8]) -> bool {
    let Ok(table) = TableMetadata::read(file) else {
        return false;
    };
    assert!(
        table
            .refs
            .values()
            .all(|reference| table.ancestry(reference.snapshot_id).count()
                <= table.snapshots().len())
    );
    std::hint::black_box(Vec::from_iter(
        table.schemas.iter().map(|schema| schema.flatten()),
    ));
    true
}

/// A Puffin file's tail is read, and then the footer that it points to.
pub fn puffin(file: &[u8]) -> bool {
    let footer = || {
        let tail = PuffinTail::read(file)?;
        let end = file.len().checked_sub(TAIL_LENGTH)?;
        tail.read_payload(&file[end.saturating_sub(tail.payload_size as usize)..end])
            .ok()
    };
    footer().is_some()
}

/// The bytes are tried as a blob, and as a bitmap in a true frame, since a fuzzer would never hit
/// on the checksum.
pub fn deletion_vector(bytes: &[u8]) -> bool {
    let read = icesonde_spec::deletion_vector::read;
    let body = [&[0xd1, 0xd3, 0x39, 0x64], bytes].concat();
    let framed = [
        &(body.len() as u32).to_be_bytes(),
        &body[..],
        &crc32fast::hash(&body).to_be_bytes(),
    ]
    .concat();
    let Ok(positions) = read(bytes).or_else(|_| read(&framed)) else {
        return false;
    };
    assert!(
        positions
            .iter()
            .take(10_000)
            .is_sorted_by(|before, after| before < after)
    );
    true
}

/// The first byte picks a type. A bound's text, when it is parsed again, has the same text.
pub fn bound(bytes: &[u8]) -> bool {
    use ValueKind::*;
    let plain = [
        Boolean, Integer, Float, Double, Date, String, Uuid, Binary, Year, Month, Hour, Point,
        Opaque,
    ];
    let times =
        [TimeUnit::Micros, TimeUnit::Nanos].map(|unit| [Time(unit), Timestamp { unit, utc: true }]);
    let kinds = [
        &plain[..],
        times.as_flattened(),
        &[0, 2, 38].map(|scale| Decimal { scale }),
    ]
    .concat();
    let Some((choice, bytes)) = bytes.split_first() else {
        return false;
    };
    let kind = kinds[usize::from(*choice) % kinds.len()];
    let text = kind.bound_text(bytes);
    kind.decode_bound(bytes)
        .and(kind.parse(&text))
        .inspect(|again| assert_eq!(kind.text(again), text))
        .is_some()
}

/// A bundle, when it is saved and opened again, is the same.
pub fn bundle(file: &[u8]) -> bool {
    let Ok(bundle) = ShareBundle::parse(file) else {
        return false;
    };
    let again = ShareBundle::parse(bundle.to_text().as_bytes()).ok();
    assert_eq!(
        again.map(|again| (again.to_text(), again.origin())),
        Some((bundle.to_text(), bundle.origin()))
    );
    true
}

/// The link that the page makes restores the state that it was made from.
pub fn url_state(fragment: &[u8]) -> bool {
    let route = Route::parse(&String::from_utf8_lossy(fragment));
    assert_eq!(Route::parse(&route.fragment()).fragment(), route.fragment());
    route != Route::default()
}
