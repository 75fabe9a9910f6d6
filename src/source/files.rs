//! The files that a run reads, each read and parsed once.

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::codes::{FILE_ENCODING, FILE_UNREADABLE, LIMIT_EXCEEDED, NUL_CHARACTER};
use super::expression::EvalError;
use super::interpolation::{parsed_size, scalar};
use super::{Tree, limits, yaml};
use crate::diagnostic::{FileId, Report, SourceLines, Span, Spanned, closest};
use crate::syntax::MARK;

#[derive(Default)]
pub struct Sources {
    table: Mutex<Table>,
    text_bytes: AtomicU64,
    written_values: AtomicU64,
    /// The limit on evaluation that was met, and where.
    pub(super) first_limit: OnceLock<(EvalError, Span)>,
}

#[derive(Default)]
struct Table {
    files: Vec<Arc<SourceFile>>,
    ids: HashMap<PathBuf, FileId>,
}

#[derive(Default)]
struct SourceFile {
    id: FileId,
    path: PathBuf,
    bytes: OnceLock<Result<Arc<[u8]>, Unreadable>>,
    text: OnceLock<Result<Arc<str>, String>>,
    /// The size of this text and of all that were read before it.
    text_bytes_so_far: OnceLock<u64>,
    line_starts: OnceLock<Vec<usize>>,
    document: OnceLock<(Option<Tree>, Report)>,
    template: OnceLock<Result<Tree, EvalError>>,
}

enum Unreadable {
    Io(io::Error),
    TooLarge(u64),
}

impl SourceLines for Sources {
    fn name(&self, file: FileId) -> String {
        self.by_id(file).path.display().to_string()
    }

    fn line(&self, file: FileId, line: u32) -> Option<String> {
        let file = self.by_id(file);
        // A file that is copied has not been read as text yet.
        let decoded = || Some(decode(file.bytes.get()?.as_ref().ok()?).map(Into::into));
        if file.text.get().is_none() {
            file.text.set(decoded()?).ok();
        }
        let text = file.text.get()?.as_ref().ok()?;
        let starts = file
            .line_starts
            .get_or_init(|| [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect());
        text[*starts.get(line as usize)?..].lines().next().map(str::to_owned)
    }
}

impl Sources {
    /// Starts with the manifest, so that it is the default `FileId`.
    pub fn new(manifest: &Path) -> Self {
        let sources = Self::default();
        sources.file(manifest.to_owned());
        sources
    }

    /// Makes text that is in no file, such as an argument, quotable in diagnostics.
    pub fn add_text(&self, name: &str, text: &str) -> Span {
        let file = self.file(name.into());
        file.text.get_or_init(|| Ok(text.into()));
        Span { file: file.id, end_column: text.chars().count() as u32, ..Span::default() }
    }

    /// Where a path leads that was written at `name.span`.
    pub fn path(&self, name: Spanned<&str>) -> PathBuf {
        let holder = self.by_id(name.span.file);
        holder.path.parent().unwrap_or(Path::new("")).join(name.value.trim_start_matches("./"))
    }

    /// A file's bytes as they are, and a span for all of it.
    pub fn bytes(&self, name: Spanned<&str>, report: &mut Report) -> Option<Spanned<Arc<[u8]>>> {
        let file = self.file(self.path(name));
        let bytes = file.bytes(limits::SOURCE_FILE_BYTES, name.span, report)?;
        Some(Spanned::new(bytes, file.whole()))
    }

    /// The YAML document at `path`, which was asked for at `from`.
    pub fn document(&self, path: PathBuf, from: Span, report: &mut Report) -> Option<Tree> {
        let file = self.file(path);
        let text = self.text(&file, from, report)?;
        let (tree, found) = file.document.get_or_init(|| {
            let mut found = Report::default();
            (yaml::parse(&text, file.id, &self.written_values, &mut found), found)
        });
        report.append(found.clone());
        tree.clone()
    }

    /// A file's text as one value, expressions and all.
    pub(super) fn template(&self, name: Spanned<&str>, report: &mut Report) -> Option<Tree> {
        let file = self.file(self.path(name));
        let text = self.text(&file, name.span, report)?;
        if text.contains(MARK) {
            report.add(NUL_CHARACTER, name.span, "the template holds a NUL character", "copy it with `source`");
            return None;
        }
        let parse = || {
            yaml::count_written(&self.written_values, parsed_size(&text)).map(|()| scalar(&text, false, file.whole()))
        };
        match file.template.get_or_init(parse).clone() {
            Ok(tree) => Some(tree),
            Err(fault) => {
                report.add(fault.code, name.span, fault.cause, fault.fix);
                None
            }
        }
    }

    fn text(&self, file: &SourceFile, from: Span, report: &mut Report) -> Option<Arc<str>> {
        let bytes = file.bytes(limits::TEXT_FILE_BYTES, from, report)?;
        let size = bytes.len() as u64;
        if *file.text_bytes_so_far.get_or_init(|| self.text_bytes.fetch_add(size, Ordering::Relaxed) + size)
            > limits::ALL_TEXT_BYTES
        {
            let message =
                format!("the manifest's files are past the total size limit of {} MiB", limits::ALL_TEXT_BYTES >> 20);
            report.add(LIMIT_EXCEEDED, from, message, "publish the large ones, and list them under `downloads`");
            return None;
        }
        let decoded = file.text.get_or_init(|| decode(&bytes).map(Into::into));
        if let Err(cause) = decoded {
            report.add(FILE_ENCODING, from, format!("{} {cause}", file.path.display()), "save it as UTF-8");
        }
        decoded.clone().ok()
    }

    fn by_id(&self, file: FileId) -> Arc<SourceFile> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner).files[file.0 as usize].clone()
    }

    fn file(&self, path: PathBuf) -> Arc<SourceFile> {
        let Table { files, ids } = &mut *self.table.lock().unwrap_or_else(PoisonError::into_inner);
        let id = *ids.entry(path).or_insert_with_key(|path| {
            let id = FileId(files.len() as u32);
            files.push(Arc::new(SourceFile { id, path: path.clone(), ..SourceFile::default() }));
            id
        });
        files[id.0 as usize].clone()
    }
}

impl SourceFile {
    fn whole(&self) -> Span {
        Span { file: self.id, end_line: u32::MAX, verbatim: true, ..Span::default() }
    }

    fn bytes(&self, limit: u64, from: Span, report: &mut Report) -> Option<Arc<[u8]>> {
        let name = self.path.display();
        match self.bytes.get_or_init(|| read_at_most(&self.path, limit)) {
            Ok(bytes) => return Some(bytes.clone()),
            Err(Unreadable::TooLarge(limit)) => {
                let message = format!("{name} is over the file size limit of {} MiB", limit >> 20);
                report.add(LIMIT_EXCEEDED, from, message, "split it, or publish it and list it under `downloads`")
            }
            Err(Unreadable::Io(error)) => {
                report.add(FILE_UNREADABLE, from, format!("cannot read {name}: {error}"), self.help_for_missing())
            }
        };
        None
    }

    fn help_for_missing(&self) -> String {
        let folder = self.path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
        let names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        let wanted = self.path.file_name().unwrap_or_default().to_string_lossy();
        match closest(&wanted, names.iter().map(String::as_str)).filter(|likely| *likely != wanted) {
            Some(likely) => format!("did you mean `{likely}`?"),
            None => "create the file or correct the path; a relative path starts at the file that holds it".into(),
        }
    }
}

fn read_at_most(path: &Path, limit: u64) -> Result<Arc<[u8]>, Unreadable> {
    let mut bytes = Vec::new();
    let file = std::fs::File::open(path).map_err(Unreadable::Io)?;
    if file.metadata().is_ok_and(|metadata| metadata.len() > limit) {
        return Err(Unreadable::TooLarge(limit));
    }
    // A pipe or a device does not tell its length.
    file.take(limit + 1).read_to_end(&mut bytes).map_err(Unreadable::Io)?;
    if bytes.len() as u64 > limit { Err(Unreadable::TooLarge(limit)) } else { Ok(bytes.into()) }
}

/// Text as editors save it: UTF-8 or UTF-16, with or without a byte order mark, with any line ends.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = bytes.as_chunks::<2>();
        let text = String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>()).ok();
        text.filter(|_| rest.is_empty()).ok_or_else(|| "is damaged UTF-16".to_owned())
    };
    let text = match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => utf16(u16::from_be_bytes)?,
        _ => String::from_utf8(bytes.to_vec()).map_err(|error| {
            let valid = &bytes[..error.utf8_error().valid_up_to()];
            format!("is not UTF-8 at line {}", valid.split(|&byte| byte == b'\n').count())
        })?,
    };
    let text = text.trim_start_matches('\u{feff}');
    Ok(text.replace(if text.contains('\n') { "\r\n" } else { "\r" }, "\n"))
}
