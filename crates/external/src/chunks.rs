//! Text files a few megabytes at a time, cut between rows.

use std::io::Write;
use std::rc::Rc;
use std::sync::Arc;

use bytes::Bytes;
use encoding_rs::{Decoder, DecoderResult, UTF_8};
use flate2::write::MultiGzDecoder;
use futures::stream::LocalBoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::{Cause, FileType, Problem, Result, Storage};

use crate::csv::layout::{CsvLayout, FileStart};
use crate::csv::records::line_ends;
use crate::folder::FolderFile;
use crate::{CsvOptions, MAX_TEXT_BYTES, READS_IN_FLIGHT, TextPart, json_lines};

const CHUNK_BYTES: usize = 2 << 20;
const BEGINNING_BYTES: u64 = 64 << 10;
/// Gzip unpacks to at most a thousand times this.
const STEP_BYTES: usize = 16 << 10;

/// Text files of one type, and how to read them.
#[derive(Clone)]
pub(crate) struct TextFiles {
    pub file_type: FileType,
    pub members: Rc<[FolderFile]>,
    pub options: CsvOptions,
    /// The columns of CSV files that have no header, if the user has named them.
    pub given_names: Vec<String>,
}

impl TextFiles {
    pub(crate) fn new(file_type: FileType, members: Rc<[FolderFile]>, options: CsvOptions) -> Self {
        Self {
            file_type,
            members,
            options,
            given_names: Vec::new(),
        }
    }
}

pub(crate) struct TextChunk {
    /// The place of its file.
    pub member: usize,
    text: String,
    lines_before: usize,
    /// Of a CSV file.
    layout: Option<Rc<CsvLayout>>,
    is_first: bool,
    pub is_utf8: bool,
    pub is_last: bool,
}

impl TextChunk {
    pub(crate) fn text<'a>(
        &'a self,
        members: &'a [FolderFile],
        rows_before: usize,
    ) -> TextPart<'a> {
        TextPart {
            location: &members[self.member].location,
            text: &self.text,
            lines_before: self.lines_before,
            rows_before,
            layout: self.layout.as_deref(),
            is_first: self.is_first,
            has_more: !self.is_last,
        }
    }
}

pub(crate) struct TextChunks {
    files: TextFiles,
    /// With whether each is the last of its file.
    blocks: LocalBoxStream<'static, Result<(Bytes, bool)>>,
    block: (Bytes, bool),
    member: usize,
    file: OpenTextFile,
    /// As stored.
    pub bytes_read: u64,
}

struct OpenTextFile {
    gzip: Option<MultiGzDecoder<Vec<u8>>>,
    decoder: Decoder,
    pending: String,
    /// How much of `pending` was found to hold no whole row.
    searched: usize,
    lines_before: usize,
    layout: Option<Rc<CsvLayout>>,
    is_first: bool,
}

impl TextChunks {
    pub(crate) fn of(storage: Arc<dyn Storage>, files: TextFiles) -> Self {
        let (all, step) = (files.members.clone(), CHUNK_BYTES as u64);
        let ranges = (0..all.len()).flat_map(move |place| {
            let member = all[place].clone();
            let size = member.size.unwrap_or(0);
            let starts = (0..size.div_ceil(step).max(1)).map(move |block| block * step);
            starts.map(move |start| (member.clone(), start..size.min(start + step), size))
        });
        let blocks = stream::iter(ranges).map(
            move |(
                FolderFile {
                    location, content, ..
                },
                range,
                size,
            )| {
                let storage = storage.clone();
                async move {
                    let bytes = match content {
                        Some(whole) => whole.slice(range.start as usize..range.end as usize),
                        None if size > step => {
                            storage.read_range(&location, range.clone()).await?.bytes
                        }
                        None => storage.read(&location).await?,
                    };
                    Ok((bytes, range.end == size))
                }
            },
        );
        let (blocks, block) = (
            blocks.buffered(READS_IN_FLIGHT).boxed_local(),
            Default::default(),
        );
        Self {
            files,
            blocks,
            block,
            member: 0,
            file: OpenTextFile::new(),
            bytes_read: 0,
        }
    }

    /// Every file has at least one.
    pub(crate) async fn next(&mut self) -> Result<Option<TextChunk>> {
        loop {
            if self.block.0.is_empty() {
                let Some(block) = self.blocks.try_next().await? else {
                    return Ok(None);
                };
                self.block = block;
            }
            let (member, location) = (self.member, &self.files.members[self.member].location);
            let sip = self.block.0.split_to(self.block.0.len().min(STEP_BYTES));
            let is_last = self.block.1 && self.block.0.is_empty();
            self.bytes_read += sip.len() as u64;
            self.file.decode(&sip, location, is_last)?;
            if is_last || self.file.pending.len() >= CHUNK_BYTES.max(self.file.searched * 2) {
                let chunk = self
                    .file
                    .cut(&self.files, member, is_last)
                    .map_err(|one| one.in_file(location))?;
                if is_last {
                    (self.member, self.file) = (member + 1, OpenTextFile::new());
                }
                if chunk.is_some() {
                    return Ok(chunk);
                }
            }
        }
    }
}

/// The whole rows among the first file's first bytes, if there are any.
pub(crate) async fn beginning(
    storage: &dyn Storage,
    files: &TextFiles,
) -> Result<Option<TextChunk>> {
    let member = &files.members[0];
    let Some(size) = member.size.filter(|size| *size > 0) else {
        return Ok(None);
    };
    let (bytes, is_last) = (
        storage
            .read_range(&member.location, 0..size.min(BEGINNING_BYTES))
            .await?
            .bytes,
        size <= BEGINNING_BYTES,
    );
    let mut file = OpenTextFile::new();
    file.decode(&bytes, &member.location, is_last)?;
    file.cut(files, 0, is_last)
        .map_err(|problem| problem.in_file(&member.location))
}

fn not_gzip(location: &str, error: &std::io::Error) -> Problem {
    Problem::new(Cause::Corrupt, format!("it is not whole gzip ({error})")).in_file(location)
}

impl OpenTextFile {
    fn new() -> Self {
        Self {
            gzip: None,
            // It turns to UTF-16 on that encoding's byte-order mark.
            decoder: UTF_8.new_decoder(),
            pending: String::new(),
            searched: 0,
            lines_before: 0,
            layout: None,
            is_first: true,
        }
    }

    fn decode(&mut self, bytes: &[u8], location: &str, is_last: bool) -> Result<()> {
        let unpacked;
        let bytes = if location.to_ascii_lowercase().ends_with(".gz") {
            unpacked = self
                .unpack(bytes, is_last)
                .map_err(|error| not_gzip(location, &error))?;
            &unpacked
        } else {
            bytes
        };
        let room = self
            .decoder
            .max_utf8_buffer_length_without_replacement(bytes.len());
        let mut text = String::with_capacity(room.unwrap_or(0));
        let (outcome, _) = self
            .decoder
            .decode_to_string_without_replacement(bytes, &mut text, is_last);
        self.pending += &text;
        if outcome == DecoderResult::InputEmpty {
            return Ok(());
        }
        let line = self.lines_before + line_ends(&self.pending).count() + 1;
        let detail = format!(
            "it is not {} text, from line {line}",
            self.decoder.encoding().name()
        );
        Err(Problem::new(Cause::BadInput, detail)
            .in_file(location)
            .remedy("Save it again as UTF-8. In Excel, that is \"CSV UTF-8\"."))
    }

    fn unpack(&mut self, bytes: &[u8], is_last: bool) -> std::io::Result<Vec<u8>> {
        let gzip = self
            .gzip
            .get_or_insert_with(|| MultiGzDecoder::new(Vec::new()));
        gzip.write_all(bytes)?;
        if is_last {
            gzip.try_finish()?;
        }
        Ok(std::mem::take(gzip.get_mut()))
    }

    /// The whole rows of what is pending, if there are any.
    fn cut(
        &mut self,
        files: &TextFiles,
        member: usize,
        is_last: bool,
    ) -> Result<Option<TextChunk>> {
        let text = &*self.pending;
        if files.file_type == FileType::Csv && self.is_first {
            let TextFiles {
                members,
                options,
                given_names,
                ..
            } = files;
            let start = FileStart {
                location: &members[member].location,
                text,
                is_whole: is_last,
                options,
                given_names,
            };
            self.layout = start.layout()?.map(Rc::new);
        }
        let length = match &self.layout {
            _ if is_last => text.len(),
            Some(layout) => {
                layout.whole_rows_length(text, if self.is_first { layout.rows_start } else { 0 })
            }
            None if files.file_type == FileType::Csv => 0,
            None => json_lines::whole_rows_length(text),
        };
        if length == 0 && !is_last {
            self.searched = self.pending.len();
            return if self.searched as u64 >= MAX_TEXT_BYTES {
                Err(self.too_long())
            } else {
                Ok(None)
            };
        }
        let rest = self.pending.split_off(length);
        let chunk = TextChunk {
            member,
            text: std::mem::replace(&mut self.pending, rest),
            lines_before: self.lines_before,
            layout: self.layout.clone(),
            is_first: std::mem::take(&mut self.is_first),
            is_utf8: self.decoder.encoding() == UTF_8,
            is_last,
        };
        self.searched = 0;
        self.lines_before += line_ends(&chunk.text).count();
        Ok(Some(chunk))
    }

    fn too_long(&self) -> Problem {
        let (line, most) = (self.lines_before + 1, MAX_TEXT_BYTES >> 20);
        Problem::new(
            Cause::BadInput,
            format!("the row or array that starts near line {line} is over {most} MiB"),
        )
        .remedy("Close its quote, or give one JSON object on each line.")
    }
}
