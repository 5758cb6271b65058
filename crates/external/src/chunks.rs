//! Reads text files a few megabytes at a time, and cuts them between rows.

use std::io::Write;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use bytes::Bytes;
use encoding_rs::{Decoder, DecoderResult, UTF_8};
use flate2::write::MultiGzDecoder;
use futures::stream::LocalBoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::pacing::yield_if_due;
use icesonde_core::{Cause, FileType, Problem, Result, Storage};

use crate::csv::layout::{CsvLayout, FileStart};
use crate::csv::options::CsvOptions;
use crate::csv::records::line_ends;
use crate::folder::FolderFile;
use crate::json_lines;
use crate::limits::{MAX_TEXT_BYTES, READS_IN_FLIGHT};
use crate::text_part::TextPart;

/// The stored bytes that one request fetches.
const BLOCK_BYTES: u64 = 2 << 20;
/// The decoded text that is gathered before a chunk is cut.
const CHUNK_BYTES: usize = 2 << 20;
/// The stored bytes in which a file's first rows are looked for.
const FIRST_ROWS_BYTES: u64 = 64 << 10;
/// The stored bytes that are decoded at a time. Gzip unpacks to at most a thousand times this.
const STEP_BYTES: usize = 16 << 10;

/// Text files of one type, and how to read them.
#[derive(Clone)]
pub(crate) struct TextFiles {
    pub file_type: FileType,
    pub files: Rc<[FolderFile]>,
    pub options: CsvOptions,
    /// The columns of CSV files that have no header, if the user has named them.
    pub given_names: Vec<String>,
}

impl TextFiles {
    /// Describes files whose columns the user has not named.
    pub(crate) fn new(file_type: FileType, files: Rc<[FolderFile]>, options: CsvOptions) -> Self {
        Self {
            file_type,
            files,
            options,
            given_names: Vec::new(),
        }
    }
}

/// Some whole rows of one file, decoded to UTF-8.
pub(crate) struct TextChunk {
    /// The index of its file among the [`TextFiles`].
    pub file_index: usize,
    pub text: String,
    lines_before: usize,
    /// The layout of a CSV file, or `None` for JSON.
    layout: Option<Rc<CsvLayout>>,
    is_first: bool,
    /// Whether the file itself is in UTF-8, and not in UTF-16.
    pub is_utf8: bool,
    /// Whether the chunk ends its file.
    pub is_last: bool,
}

impl TextChunk {
    /// Lends the chunk to a parser. `rows_before` counts the rows in its file's earlier chunks.
    pub(crate) fn as_part<'a>(
        &'a self,
        files: &'a [FolderFile],
        rows_before: usize,
    ) -> TextPart<'a> {
        TextPart {
            location: &files[self.file_index].location,
            text: &self.text,
            lines_before: self.lines_before,
            rows_before,
            layout: self.layout.as_deref(),
            is_first: self.is_first,
            has_more: !self.is_last,
        }
    }
}

/// Some bytes of a file as it is stored.
#[derive(Default)]
struct StoredBlock {
    bytes: Bytes,
    /// Whether the bytes end their file.
    is_last: bool,
}

impl StoredBlock {
    /// Takes at most `length` bytes off the front.
    fn split_off_front(&mut self, length: usize) -> Self {
        let bytes = self.bytes.split_to(self.bytes.len().min(length));
        Self {
            bytes,
            is_last: self.is_last && self.bytes.is_empty(),
        }
    }
}

/// Gives the chunks of some files in order, while it fetches their next blocks.
pub(crate) struct TextChunks {
    source: TextFiles,
    blocks: LocalBoxStream<'static, Result<StoredBlock>>,
    /// What is left of the block that is being decoded.
    block: StoredBlock,
    file_index: usize,
    file: OpenTextFile,
    /// The stored bytes that have been decoded since the caller last reset this.
    pub bytes_read: u64,
}

impl TextChunks {
    /// Prepares to read the files. Nothing is fetched until a chunk is asked for.
    pub(crate) fn new(storage: Arc<dyn Storage>, source: TextFiles) -> Self {
        let files = source.files.clone();
        let fetches = (0..files.len()).flat_map(move |index| {
            let storage = storage.clone();
            let file = files[index].clone();
            block_ranges(file.size.unwrap_or(0))
                .map(move |range| fetch_block(storage.clone(), file.clone(), range))
        });
        Self {
            source,
            blocks: stream::iter(fetches)
                .buffered(READS_IN_FLIGHT)
                .boxed_local(),
            block: StoredBlock::default(),
            file_index: 0,
            file: OpenTextFile::new(),
            bytes_read: 0,
        }
    }

    /// Returns the next chunk, or `None` after the last file. Every file has at least one.
    pub(crate) async fn next(&mut self) -> Result<Option<TextChunk>> {
        yield_if_due().await;
        loop {
            if self.block.bytes.is_empty() {
                let Some(block) = self.blocks.try_next().await? else {
                    return Ok(None);
                };
                self.block = block;
            }

            let location = &self.source.files[self.file_index].location;
            let step = self.block.split_off_front(STEP_BYTES);
            self.bytes_read += step.bytes.len() as u64;
            self.file.decode(&step, location)?;
            if !self.file.is_ready_to_cut() {
                continue;
            }

            let chunk = self
                .file
                .cut_whole_rows(&self.source, self.file_index)
                .map_err(|problem| problem.in_file(location))?;
            if step.is_last {
                self.file_index += 1;
                self.file = OpenTextFile::new();
            }
            if chunk.is_some() {
                return Ok(chunk);
            }
        }
    }
}

/// Returns the ranges in which a file of `size` bytes is fetched. There is at least one.
fn block_ranges(size: u64) -> impl Iterator<Item = Range<u64>> {
    let block_count = size.div_ceil(BLOCK_BYTES).max(1);
    (0..block_count).map(move |block| {
        let start = block * BLOCK_BYTES;
        start..size.min(start + BLOCK_BYTES)
    })
}

/// A file of one block, or of unknown size, is fetched whole.
async fn fetch_block(
    storage: Arc<dyn Storage>,
    file: FolderFile,
    range: Range<u64>,
) -> Result<StoredBlock> {
    let size = file.size.unwrap_or(0);
    let is_last = range.end == size;
    let bytes = match file.content {
        Some(content) => content.slice(range.start as usize..range.end as usize),
        None if size > BLOCK_BYTES => storage.read_range(&file.location, range).await?.bytes,
        None => storage.read(&file.location).await?,
    };
    Ok(StoredBlock { bytes, is_last })
}

/// Returns the whole rows among the first bytes of the first file. It is `None` if there are none,
/// or if the file's size is not known.
pub(crate) async fn read_first_rows(
    storage: &dyn Storage,
    source: &TextFiles,
) -> Result<Option<TextChunk>> {
    let FolderFile { location, size, .. } = &source.files[0];
    let Some(size @ 1..) = *size else {
        return Ok(None);
    };
    let block = StoredBlock {
        bytes: storage
            .read_range(location, 0..size.min(FIRST_ROWS_BYTES))
            .await?
            .bytes,
        is_last: size <= FIRST_ROWS_BYTES,
    };

    let mut file = OpenTextFile::new();
    file.decode(&block, location)?;
    file.cut_whole_rows(source, 0)
        .map_err(|problem| problem.in_file(location))
}

/// The state of decoding one file and cutting it into chunks.
struct OpenTextFile {
    gzip: Option<MultiGzDecoder<Vec<u8>>>,
    decoder: Decoder,
    /// The text that has been decoded, and is in no chunk yet.
    pending: String,
    /// How much of `pending` was found to hold no whole row.
    searched_length: usize,
    lines_before: usize,
    layout: Option<Rc<CsvLayout>>,
    /// Whether no chunk has been cut yet.
    is_first: bool,
    /// Whether the file's last byte has been decoded.
    has_ended: bool,
}

impl OpenTextFile {
    fn new() -> Self {
        Self {
            gzip: None,
            // This decoder turns to UTF-16 on that encoding's byte-order mark.
            decoder: UTF_8.new_decoder(),
            pending: String::new(),
            searched_length: 0,
            lines_before: 0,
            layout: None,
            is_first: true,
            has_ended: false,
        }
    }

    /// Appends the text of the file's next bytes to what is pending.
    fn decode(&mut self, block: &StoredBlock, location: &str) -> Result<()> {
        self.has_ended = block.is_last;
        let unpacked;
        let bytes: &[u8] = if location.to_ascii_lowercase().ends_with(".gz") {
            unpacked = self.gunzip(block).map_err(|error| {
                Problem::new(
                    Cause::Corrupt,
                    format!("the file is not complete, valid gzip ({error})"),
                )
                .caused_by(error)
                .in_file(location)
            })?;
            &unpacked
        } else {
            &block.bytes
        };

        let capacity = self
            .decoder
            .max_utf8_buffer_length_without_replacement(bytes.len());
        let mut text = String::with_capacity(capacity.unwrap_or(0));
        let (outcome, _) =
            self.decoder
                .decode_to_string_without_replacement(bytes, &mut text, block.is_last);
        self.pending += &text;
        if outcome == DecoderResult::InputEmpty {
            return Ok(());
        }

        let encoding = self.decoder.encoding().name();
        let line = self.lines_before + line_ends(&self.pending).count() + 1;
        Err(
            Problem::bad_input(format!("the file is not {encoding} text, from line {line}"))
                .in_file(location)
                .with_remedy("Save the file again as UTF-8. In Excel, that is \"CSV UTF-8\"."),
        )
    }

    fn gunzip(&mut self, block: &StoredBlock) -> std::io::Result<Vec<u8>> {
        let gzip = self
            .gzip
            .get_or_insert_with(|| MultiGzDecoder::new(Vec::new()));
        gzip.write_all(&block.bytes)?;
        if block.is_last {
            gzip.try_finish()?;
        }
        Ok(std::mem::take(gzip.get_mut()))
    }

    /// After a search that found no whole row, the text has to double, so that a long row is not
    /// searched over and over.
    fn is_ready_to_cut(&self) -> bool {
        self.has_ended || self.pending.len() >= CHUNK_BYTES.max(self.searched_length * 2)
    }

    /// Takes the whole rows of what is pending, if there are any. At the file's end it takes all.
    fn cut_whole_rows(
        &mut self,
        source: &TextFiles,
        file_index: usize,
    ) -> Result<Option<TextChunk>> {
        let is_csv = source.file_type == FileType::Csv;
        if is_csv && self.is_first {
            let start = FileStart {
                location: &source.files[file_index].location,
                text: &self.pending,
                is_whole: self.has_ended,
                options: &source.options,
                given_names: &source.given_names,
            };
            self.layout = start.detect_layout()?.map(Rc::new);
        }

        let length = match &self.layout {
            _ if self.has_ended => self.pending.len(),
            Some(layout) => {
                let rows_start = if self.is_first { layout.rows_start } else { 0 };
                layout.whole_rows_length(&self.pending, rows_start)
            }
            None if is_csv => 0,
            None => json_lines::whole_rows_length(&self.pending),
        };
        if length == 0 && !self.has_ended {
            self.searched_length = self.pending.len();
            if self.searched_length as u64 >= MAX_TEXT_BYTES {
                return Err(self.row_too_long());
            }
            return Ok(None);
        }

        let rest = self.pending.split_off(length);
        let chunk = TextChunk {
            file_index,
            text: std::mem::replace(&mut self.pending, rest),
            lines_before: self.lines_before,
            layout: self.layout.clone(),
            is_first: self.is_first,
            is_utf8: self.decoder.encoding() == UTF_8,
            is_last: self.has_ended,
        };
        self.is_first = false;
        self.searched_length = 0;
        self.lines_before += line_ends(&chunk.text).count();
        Ok(Some(chunk))
    }

    fn row_too_long(&self) -> Problem {
        let line = self.lines_before + 1;
        let limit = MAX_TEXT_BYTES >> 20;
        Problem::bad_input(format!(
            "the row or array that starts near line {line} is over {limit} MiB"
        ))
        .with_remedy("Close the open quote, or put one JSON object on each line.")
    }
}
