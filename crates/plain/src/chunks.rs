//! Text files a few megabytes at a time, cut between rows.

use std::io::Write;
use std::rc::Rc;
use std::sync::Arc;

use bytes::Bytes;
use flate2::write::MultiGzDecoder;
use futures::stream::{self, LocalBoxStream};
use futures::{StreamExt, TryStreamExt};
use icesonde_storage::{Cause, FileType, Problem, Result, Storage};

use crate::delimited::Head;
use crate::folder::Member;
use crate::{MAX_TEXT_BYTES, READS_IN_FLIGHT, Text, is_packed, json_lines, not_utf8};

const CHUNK_BYTES: usize = 2 << 20;
const BEGINNING_BYTES: u64 = 64 << 10;
/// Gzip unpacks to at most a thousand times this.
const SIP_BYTES: usize = 16 << 10;

pub(crate) struct Chunk {
    /// The place of its file.
    pub member: usize,
    text: String,
    lines_before: usize,
    /// Of a CSV file, after its first chunk.
    head: Option<Rc<Head>>,
    pub is_last: bool,
}

impl Chunk {
    pub fn text<'a>(&'a self, members: &'a [Member], rows_before: usize) -> Text<'a> {
        Text {
            location: &members[self.member].location,
            text: &self.text,
            lines_before: self.lines_before,
            rows_before,
            head: self.head.as_deref(),
            is_cut: !self.is_last,
        }
    }
}

pub(crate) struct Chunks {
    file_type: FileType,
    members: Rc<[Member]>,
    /// With whether each is the last of its file.
    blocks: LocalBoxStream<'static, Result<(Bytes, bool)>>,
    block: (Bytes, bool),
    member: usize,
    file: OpenFile,
    /// As stored.
    pub bytes_read: u64,
}

#[derive(Default)]
struct OpenFile {
    gzip: Option<MultiGzDecoder<Vec<u8>>>,
    pending: Vec<u8>,
    /// How much of `pending` was found to hold no whole row.
    searched: usize,
    lines_before: usize,
    head: Option<Rc<Head>>,
}

impl Chunks {
    pub fn of(storage: Arc<dyn Storage>, file_type: FileType, members: Rc<[Member]>) -> Self {
        let (all, step) = (members.clone(), CHUNK_BYTES as u64);
        let ranges = (0..all.len()).flat_map(move |place| {
            let (location, size) = (all[place].location.clone(), all[place].size.unwrap_or(0));
            let starts = (0..size.div_ceil(step).max(1)).map(move |block| block * step);
            starts.map(move |start| (location.clone(), start..size.min(start + step), size))
        });
        let blocks = stream::iter(ranges).map(move |(location, range, size)| {
            let storage = storage.clone();
            async move {
                match size > step {
                    true => Ok((storage.read_range(&location, range.clone()).await?.bytes, range.end == size)),
                    false => Ok((storage.read(&location).await?, true)),
                }
            }
        });
        let (blocks, block) = (blocks.buffered(READS_IN_FLIGHT).boxed_local(), Default::default());
        Self { file_type, members, blocks, block, member: 0, file: OpenFile::default(), bytes_read: 0 }
    }

    /// Every file has at least one.
    pub async fn next(&mut self) -> Result<Option<Chunk>> {
        loop {
            if self.block.0.is_empty() {
                let Some(block) = self.blocks.try_next().await? else { return Ok(None) };
                self.block = block;
            }
            let (member, location) = (self.member, &self.members[self.member].location);
            let sip = self.block.0.split_to(self.block.0.len().min(SIP_BYTES));
            let is_last = self.block.1 && self.block.0.is_empty();
            self.bytes_read += sip.len() as u64;
            self.file.take_in(&sip, is_packed(location), is_last).map_err(|error| not_gzip(location, &error))?;
            if is_last || self.file.pending.len() >= CHUNK_BYTES.max(self.file.searched * 2) {
                let chunk = self.file.cut(self.file_type, member, is_last).map_err(|one| one.in_file(location))?;
                if is_last {
                    (self.member, self.file) = (member + 1, OpenFile::default());
                }
                if chunk.is_some() {
                    return Ok(chunk);
                }
            }
        }
    }
}

/// The whole rows among a file's first bytes, if there are any.
pub(crate) async fn beginning(storage: &dyn Storage, file_type: FileType, member: &Member) -> Result<Option<Chunk>> {
    let Some(size) = member.size.filter(|size| *size > 0) else { return Ok(None) };
    let (bytes, is_last) =
        (storage.read_range(&member.location, 0..size.min(BEGINNING_BYTES)).await?.bytes, size <= BEGINNING_BYTES);
    let mut file = OpenFile::default();
    file.take_in(&bytes, is_packed(&member.location), is_last).map_err(|error| not_gzip(&member.location, &error))?;
    file.cut(file_type, 0, is_last).map_err(|problem| problem.in_file(&member.location))
}

fn not_gzip(location: &str, error: &std::io::Error) -> Problem {
    Problem::new(Cause::Corrupt, format!("it is not whole gzip ({error})")).in_file(location)
}

impl OpenFile {
    fn take_in(&mut self, bytes: &[u8], is_packed: bool, is_last: bool) -> std::io::Result<()> {
        if !is_packed {
            return self.pending.write_all(bytes);
        }
        let gzip = self.gzip.get_or_insert_with(|| MultiGzDecoder::new(Vec::new()));
        gzip.write_all(bytes)?;
        if is_last {
            gzip.try_finish()?;
        }
        self.pending.append(gzip.get_mut());
        Ok(())
    }

    /// The whole rows of what is pending, if there are any.
    fn cut(&mut self, file_type: FileType, member: usize, is_last: bool) -> Result<Option<Chunk>> {
        let valid = match std::str::from_utf8(&self.pending) {
            Err(error) if is_last || error.error_len().is_some() => {
                return Err(not_utf8(&self.pending, &error, self.lines_before));
            }
            Err(_) => self.pending.utf8_chunks().next().map_or("", |chunk| chunk.valid()),
            Ok(text) => text,
        };
        let text = if self.lines_before == 0 { valid.trim_start_matches('\u{feff}') } else { valid };
        let (length, head) = match (file_type, &self.head) {
            _ if is_last => (text.len(), None),
            (FileType::Csv, Some(head)) => (head.whole_rows(text), Some(head.clone())),
            (FileType::Csv, None) => {
                Head::with_rows(text).map_or((0, None), |(length, head)| (length, Some(Rc::new(head))))
            }
            _ => (json_lines::whole_rows(text), None),
        };
        let Some(rows) = text.get(..length).filter(|_| length > 0 || is_last) else {
            self.searched = self.pending.len();
            return if self.searched as u64 >= MAX_TEXT_BYTES { Err(self.too_long()) } else { Ok(None) };
        };
        let (used, lines_before) = (valid.len() - text.len() + length, self.lines_before);
        let chunk = Chunk {
            member,
            text: rows.to_owned(),
            lines_before,
            head: std::mem::replace(&mut self.head, head),
            is_last,
        };
        self.pending.drain(..used);
        (self.searched, self.lines_before) = (0, lines_before + chunk.text.matches('\n').count());
        Ok(Some(chunk))
    }

    fn too_long(&self) -> Problem {
        let (line, most) = (self.lines_before + 1, MAX_TEXT_BYTES >> 20);
        Problem::new(Cause::BadInput, format!("the row or array that starts near line {line} is over {most} MiB"))
            .remedy("Close its quote, or give one JSON object on each line.")
    }
}
