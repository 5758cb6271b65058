//! A catalog's inventory: its rows, its totals, and what its storage costs.

use std::collections::HashMap;

use icesonde_client::{CatalogEntry, EntryKind};
use icesonde_core::units::{bytes, bytes_change, compact_count, count, counted};
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::inventory::{InventoryRow, TableFigures};

use crate::captions::Tile;
use crate::names::{display_names, without_trino_id};

/// The key under which the browser's storage holds the price that the user has typed.
pub const PRICE_KEY: &str = "icesonde.price";
/// The price until the user types another.
pub const DEFAULT_PRICE: &str = "$0.023";
const GIB: f64 = (1 << 30) as f64;

/// Makes a row for each table, with no figures yet.
pub fn unread_rows(tables: &[CatalogEntry]) -> Vec<InventoryRow> {
    let names = display_names(tables.iter().map(|table| &table.name[..]));
    let row = |(table, name): (&CatalogEntry, String)| InventoryRow {
        namespace: table.name[..table.name.len().saturating_sub(1)].join("."),
        name,
        location: table.location.clone(),
        is_guessed: table.kind == EntryKind::GuessedTable,
        is_replaced: false,
        figures: None,
    };
    tables.iter().zip(names).map(row).collect()
}

/// Marks the folders that Trino's `CREATE OR REPLACE TABLE` has left behind. The name is not
/// enough to tell, as a table that has been renamed keeps its folder, so the uuid must match too.
pub fn mark_replaced(rows: &mut [InventoryRow]) {
    let version = |row: &InventoryRow| {
        let name = without_trino_id(row.location.trim_end_matches('/'))?;
        let (uuid, time_ms) = row.read()?.version.as_ref()?;
        Some((format!("{name} {uuid}"), *time_ms))
    };
    let mut latest = HashMap::<String, i64>::new();
    for (table, time_ms) in rows.iter().filter_map(version) {
        let known = latest.entry(table).or_insert(time_ms);
        *known = time_ms.max(*known);
    }
    for row in rows {
        row.is_replaced = version(row).is_some_and(|(table, time_ms)| time_ms < latest[&table]);
    }
}

/// Leaves out the folders of tables that have been replaced.
fn current(rows: &[InventoryRow]) -> impl Iterator<Item = &InventoryRow> + Clone {
    rows.iter().filter(|row| !row.is_replaced)
}

/// What a GiB of storage costs for a month.
#[derive(Debug, Clone, PartialEq)]
pub struct StoragePrice {
    amount: f64,
    /// The currency's sign or code as it was typed, which may be empty.
    currency: String,
}

impl StoragePrice {
    /// Reads a price such as `0.023`, `$0.023` or `0,021 EUR`. A blank text is the default.
    pub fn parse(text: &str) -> Result<Self> {
        let text = Some(text.trim())
            .filter(|text| !text.is_empty())
            .unwrap_or(DEFAULT_PRICE);
        let is_of_number =
            |character: char| character.is_ascii_digit() || ".,-".contains(character);
        let number = text.trim_matches(|character| !is_of_number(character));
        let currency = text.replacen(number, "", 1).trim().to_owned();

        // In 1,500 the comma could as well separate thousands.
        let has_unclear_comma = number.split_once(',').is_some_and(|(whole, fraction)| {
            fraction.len() == 3 && !whole.trim_start_matches('0').is_empty()
        });
        let amount = number.replace(',', ".").parse().ok();
        match amount.filter(|amount| (0.0..1e6).contains(amount)) {
            Some(amount) if !has_unclear_comma && is_currency(&currency) => {
                Ok(Self { amount, currency })
            }
            _ => Err(
                Problem::new(Cause::BadInput, "the price is not one amount of money").with_remedy(
                    "Type what one GiB costs for a month, such as $0.023 or 0.021 EUR.",
                ),
            ),
        }
    }

    /// Writes what so many bytes cost for a month.
    pub fn monthly_cost(&self, size: u64) -> String {
        let cost = size as f64 / GIB * self.amount;
        let cents = (cost * 100.0).round() as u64;
        let (under, cents) = if cents == 0 && cost > 0.0 {
            ("< ", 1)
        } else {
            ("", cents)
        };
        let number = format!("{}.{:02}", count(cents / 100), cents % 100);
        if self.currency.starts_with(char::is_alphabetic) {
            format!("{under}{number} {}", self.currency)
        } else {
            format!("{under}{}{number}", self.currency)
        }
    }
}

/// Whether the text is empty, a sign or a code of three letters. Anything else may be another unit.
fn is_currency(text: &str) -> bool {
    let is_code = text.len() == 3 && text.bytes().all(|byte| byte.is_ascii_alphabetic());
    is_code || ["", "$", "US$", "€", "£", "¥", "₹"].contains(&text)
}

/// A sum over the tables that state a figure.
struct PartialSum {
    sum: i128,
    /// How many tables have not been read, or do not state it.
    lacking: u64,
}

impl PartialSum {
    fn new(rows: &[InventoryRow], pick: fn(&TableFigures) -> Option<i128>) -> Self {
        let values = current(rows).filter_map(|row| row.read().and_then(pick));
        Self {
            sum: values.clone().sum(),
            lacking: (current(rows).count() - values.count()) as u64,
        }
    }

    fn unsigned(&self) -> u64 {
        self.sum.try_into().unwrap_or(u64::MAX)
    }

    /// `mark` goes before a value that lacks some tables.
    fn tile(&self, label: &'static str, mark: &str, value: String, note: &str) -> Tile {
        let is_unsure = self.lacking > 0;
        Tile {
            label,
            value: if is_unsure {
                format!("{mark}{value}")
            } else {
                value
            },
            note: if is_unsure {
                format!("without {}", counted(self.lacking, "table"))
            } else {
                note.to_owned()
            },
            is_unsure,
        }
    }
}

/// Words an inventory's totals. One that leaves out some tables says how many.
pub fn total_tiles(rows: &[InventoryRow], price: Option<&StoragePrice>) -> [Tile; 6] {
    let size = PartialSum::new(rows, |table| table.bytes.map(Into::into));
    let records = PartialSum::new(rows, |table| table.rows.map(Into::into));
    let files = PartialSum::new(rows, |table| table.files.map(Into::into));
    let growth = PartialSum::new(rows, |table| table.growth_bytes.map(Into::into));
    let failed = rows
        .iter()
        .filter(|row| matches!(row.figures, Some(Err(_))))
        .count() as u64;

    let tables = Tile {
        label: "Tables",
        value: count(current(rows).count() as u64),
        note: if failed > 0 {
            format!("{} could not be read", count(failed))
        } else {
            String::new()
        },
        is_unsure: false,
    };
    let cost = price.map_or("–".to_owned(), |price| {
        price.monthly_cost(size.unsigned())
    });
    let cost_mark = if cost.starts_with(['<', '–']) {
        ""
    } else {
        "≥ "
    };
    let growth_text = bytes_change(growth.sum.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
    let row_count = match records.unsigned() {
        rows @ ..10_000_000 => count(rows),
        rows => compact_count(rows),
    };
    [
        tables,
        size.tile(
            "Size",
            "≥ ",
            bytes(size.unsigned()),
            "current snapshots only",
        ),
        records.tile("Rows", "≥ ", row_count, "before deletes"),
        files.tile(
            "Files",
            "≥ ",
            count(files.unsigned()),
            "data and delete files",
        ),
        growth.tile("7-day growth", "", growth_text, ""),
        size.tile("Monthly cost", cost_mark, cost, "current snapshots only"),
    ]
}

/// The tables of one namespace that take space, the largest first.
pub struct NamespaceSize<'a> {
    /// The namespace's name.
    pub name: &'a str,
    /// The sum of the tables' sizes.
    pub bytes: u64,
    /// Each table after its size.
    pub tables: Vec<(u64, &'a InventoryRow)>,
}

/// Groups the tables by namespace, the largest first.
pub fn namespace_sizes(rows: &[InventoryRow]) -> Vec<NamespaceSize<'_>> {
    let mut sized = Vec::from_iter(current(rows).filter_map(|row| Some((row.read()?.bytes?, row))));
    sized.retain(|(size, _)| *size > 0);
    sized.sort_by_key(|(size, _)| std::cmp::Reverse(*size));

    let mut namespaces = Vec::<NamespaceSize>::new();
    let mut indexes = HashMap::new();
    for (size, row) in sized {
        let index = *indexes.entry(&row.namespace).or_insert(namespaces.len());
        if index == namespaces.len() {
            namespaces.push(NamespaceSize {
                name: &row.namespace,
                bytes: 0,
                tables: Vec::new(),
            });
        }
        let namespace = &mut namespaces[index];
        namespace.bytes = namespace.bytes.saturating_add(size);
        namespace.tables.push((size, row));
    }
    namespaces.sort_by_key(|namespace| std::cmp::Reverse(namespace.bytes));
    namespaces
}
