//! The files that a run reads, each read and parsed once.

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::codes::{FILE_ENCODING, FILE_OUTSIDE, FILE_UNREADABLE, LIMIT_EXCEEDED, NUL_CHARACTER};
use super::expression::EvalError;
use super::interpolation::{self, parsed_size};
use super::privacy::{AGE_IDENTITY, AMONG_SECRETS, Privacy, real_path};
use super::{Request, Sight, Tree, Value, limits, statements, yaml};
use crate::diagnostic::{FileId, Report, SourceLines, Span, Spanned, closest};
use crate::syntax::MARK;

/// A map with one of these keys is taken for a part of a manifest, and not for some other program's file.
const TELLING_KEYS: [&str; 9] =
    ["defaults", "delivery", "facts", "include", "kubernetes", "network", "nodes", "pools", "vars"];

#[derive(Default)]
pub struct Sources {
    pub request: Request,
    table: Mutex<Table>,
    has_private_document: AtomicBool,
    has_private_file: AtomicBool,
    file_bytes: AtomicU64,
    /// Where the total of files was first passed, so that it is reported once.
    first_too_much: OnceLock<Span>,
    text_bytes: AtomicU64,
    written_values: AtomicU64,
    /// The limit on evaluation that was met, and where.
    pub(super) first_limit: OnceLock<(EvalError, Span)>,
}

#[derive(Default)]
struct Table {
    files: Vec<Arc<SourceFile>>,
    ids: HashMap<PathBuf, FileId>,
    privacy: Privacy,
}

#[derive(Default)]
struct SourceFile {
    id: FileId,
    path: PathBuf,
    real: OnceLock<PathBuf>,
    /// Settled when it is first read.
    is_private: OnceLock<bool>,
    /// What it adds to the total of all files.
    size: OnceLock<u64>,
    bytes: OnceLock<Result<Arc<[u8]>, Unreadable>>,
    text: OnceLock<Result<Arc<str>, String>>,
    /// The size of this text and of all that were read before it.
    text_bytes_so_far: OnceLock<u64>,
    line_starts: OnceLock<Vec<usize>>,
    document: OnceLock<(Option<Tree>, Report)>,
    template: OnceLock<Result<Tree, EvalError>>,
    encrypted: OnceLock<Result<Arc<[u8]>, Unreadable>>,
}

enum Unreadable {
    Io(io::Error),
    TooLarge(u64),
    /// With those that were read before it.
    TooMuch,
    /// By `--confine`, since it lies there.
    Forbidden(&'static str),
}

impl SourceLines for Sources {
    fn name(&self, file: FileId) -> String {
        self.by_id(file).path.display().to_string()
    }

    fn line(&self, file: FileId, line: u32) -> Option<String> {
        let file = Some(self.by_id(file)).filter(|file| file.is_private.get() != Some(&true))?;
        // A file that is copied has not been read as text yet.
        let decoded = || Some(decode(file.bytes.get()?.as_ref().ok()?).map(Into::into));
        if file.text.get().is_none() {
            file.text.set(decoded()?).ok();
        }
        let text = file.text.get()?.as_ref().ok()?;
        let starts = file
            .line_starts
            .get_or_init(|| [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect());
        text[*starts.get(line as usize)?..]
            .lines()
            .next()
            .filter(|line| !line.contains(AGE_IDENTITY))
            .map(str::to_owned)
    }
}

impl Sources {
    /// Starts with the manifest, so that it is the default `FileId`.
    pub fn new(request: Request) -> Self {
        let privacy = Privacy::new(&request.manifest, &request.secrets, request.confine.as_deref());
        let sources = Self { request, table: Table { privacy, ..Table::default() }.into(), ..Self::default() };
        sources.file(sources.request.manifest.clone());
        sources
    }

    /// Whether a run with this sight would have missed something that has been read so far.
    pub fn has_more_than(&self, sight: Sight) -> bool {
        match sight {
            Sight::Whole => false,
            Sight::NoPrivateDocuments => self.has_private_document.load(Ordering::Relaxed),
            Sight::NothingPrivate => self.has_private_file.load(Ordering::Relaxed),
        }
    }

    /// A file that the manifest does not name, such as its lock file, and whether it is private.
    pub fn side_file(&self, path: &Path) -> io::Result<(Arc<[u8]>, bool)> {
        let file = self.file(path.to_owned());
        match self.read(&file, limits::SOURCE_FILE_BYTES) {
            Ok(bytes) => Ok((bytes, self.lies_in_private(&file))),
            Err(Unreadable::Io(error)) => Err(error),
            Err(Unreadable::TooLarge(_) | Unreadable::TooMuch) => Err(io::ErrorKind::FileTooLarge.into()),
            Err(Unreadable::Forbidden(place)) => {
                Err(io::Error::other(format!("`--confine` forbids it, since it lies {place}")))
            }
        }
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

    /// Counts a file that is about to be read, so that too many large ones are refused before any is.
    pub fn expect(&self, name: Spanned<&str>) {
        let file = self.file(self.path(name));
        if file.size.get().is_none()
            && self.request.store.is_none()
            && let Some(found) = file.path.metadata().ok().filter(|found| found.len() <= limits::SOURCE_FILE_BYTES)
        {
            self.count(&file, found.len());
        }
    }

    /// Tells whether the files are still within their total.
    fn count(&self, file: &SourceFile, size: u64) -> bool {
        if file.size.set(size).is_ok() {
            self.file_bytes.fetch_add(size, Ordering::Relaxed);
        }
        self.file_bytes.load(Ordering::Relaxed) <= limits::ALL_FILE_BYTES
    }

    /// A file's bytes as they are, and a span for all of it.
    pub fn bytes(&self, name: Spanned<&str>, report: &mut Report) -> Option<Spanned<Arc<[u8]>>> {
        let file = self.file(self.path(name));
        let bytes = self.bytes_of(&file, limits::SOURCE_FILE_BYTES, name.span, report)?;
        Some(Spanned::new(if self.is_unseen(&file) { Arc::default() } else { bytes }, file.whole()))
    }

    /// A file of ciphertext, which may lie among the secrets. The caller shows none of it.
    pub fn encrypted(&self, name: Spanned<&str>, report: &mut Report) -> Option<Arc<[u8]>> {
        let file = self.file(self.path(name));
        let read = || match self.read(&file, limits::TEXT_FILE_BYTES) {
            Err(Unreadable::Forbidden(AMONG_SECRETS)) => self.read_anywhere(&file, limits::TEXT_FILE_BYTES),
            other => other,
        };
        self.reported(&file, file.encrypted.get_or_init(read), name.span, report)
    }

    /// The YAML document at `path`, which was asked for at `from`.
    pub fn document(&self, path: PathBuf, from: Span, report: &mut Report) -> Option<Tree> {
        let file = self.file(path);
        let text = self.text(&file, from, report)?;
        let (tree, found) = file.document.get_or_init(|| {
            let mut found = Report::default();
            (yaml::parse(&text, file.id, &self.written_values, &mut found), found)
        });
        let is_a_part = |tree: &Tree| TELLING_KEYS.iter().any(|key| tree.get(key).is_some());
        if file.is_private.get().is_none() && tree.as_ref().is_some_and(is_a_part) {
            let real = self.real(&file);
            self.table().privacy.admit_folder_of(real);
        }
        if self.note_privacy(&file) {
            self.has_private_document.store(true, Ordering::Relaxed);
            if self.request.sight != Sight::Whole {
                return Some(Tree::new(Value::Blank, file.whole()));
            }
        }
        report.append(found.clone());
        tree.clone()
    }

    /// A file's text as one value, expressions and all.
    pub(super) fn template(&self, name: Spanned<&str>, report: &mut Report) -> Option<Tree> {
        let file = self.file(self.path(name));
        let text = self.text(&file, name.span, report)?;
        if self.is_unseen(&file) {
            return Some(Tree::text("", file.whole()));
        }
        if text.contains(MARK) {
            report.add(NUL_CHARACTER, name.span, "the template holds a NUL character", "copy it with `source`");
            return None;
        }
        let parse = || {
            let size = parsed_size(&text) + statements::parsed_size(&text);
            yaml::count_written(&self.written_values, size).map(|()| interpolation::template(&text, file.whole()))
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
        let bytes = self.bytes_of(file, limits::TEXT_FILE_BYTES, from, report)?;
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

    /// Whether a file that has been read is private.
    fn note_privacy(&self, file: &SourceFile) -> bool {
        // A manifest that comes through a pipe lies nowhere.
        let is_piped = || file.id == FileId::default() && !file.path.is_file() && self.request.store.is_none();
        let is_private = *file.is_private.get_or_init(|| self.lies_in_private(file) && !is_piped());
        self.has_private_file.fetch_or(is_private, Ordering::Relaxed);
        is_private
    }

    fn lies_in_private(&self, file: &SourceFile) -> bool {
        let real = self.real(file);
        self.table().privacy.is_private(real)
    }

    fn is_unseen(&self, file: &SourceFile) -> bool {
        self.note_privacy(file) && self.request.sight == Sight::NothingPrivate
    }

    fn real<'f>(&self, file: &'f SourceFile) -> &'f Path {
        let store = self.request.store.as_ref();
        file.real.get_or_init(|| store.map_or_else(|| real_path(&file.path), |store| store.locate(&file.path)))
    }

    fn read(&self, file: &SourceFile, limit: u64) -> Result<Arc<[u8]>, Unreadable> {
        let real = self.real(file);
        let refusal = self.table().privacy.refusal(real);
        refusal.map_or_else(|| self.read_anywhere(file, limit), |place| Err(Unreadable::Forbidden(place)))
    }

    fn read_anywhere(&self, file: &SourceFile, limit: u64) -> Result<Arc<[u8]>, Unreadable> {
        if self.file_bytes.load(Ordering::Relaxed) > limits::ALL_FILE_BYTES {
            return Err(Unreadable::TooMuch);
        }
        let real = self.real(file);
        let bytes = match &self.request.store {
            None => read_at_most(&file.path, limit)?,
            Some(store) => match store.read(real) {
                Some(stored) => stored.map_err(Unreadable::Io)?,
                None => read_at_most(real, limit)?,
            },
        };
        let size = bytes.len() as u64;
        if size > limit {
            Err(Unreadable::TooLarge(limit))
        } else if !self.count(file, size) {
            Err(Unreadable::TooMuch)
        } else {
            Ok(bytes.into())
        }
    }

    fn bytes_of(&self, file: &SourceFile, limit: u64, from: Span, report: &mut Report) -> Option<Arc<[u8]>> {
        self.reported(file, file.bytes.get_or_init(|| self.read(file, limit)), from, report)
    }

    fn reported(
        &self,
        file: &SourceFile,
        outcome: &Result<Arc<[u8]>, Unreadable>,
        from: Span,
        report: &mut Report,
    ) -> Option<Arc<[u8]>> {
        let name = file.path.display();
        match outcome {
            Ok(bytes) => return Some(bytes.clone()),
            Err(Unreadable::TooLarge(limit)) => {
                let message = format!("{name} is over the file size limit of {} MiB", limit >> 20);
                report.add(LIMIT_EXCEEDED, from, message, "split it, or publish it and list it under `downloads`")
            }
            Err(Unreadable::TooMuch) => {
                let limit = limits::ALL_FILE_BYTES >> 20;
                let message = format!("the manifest's files are past the total size limit of {limit} MiB");
                let first = *self.first_too_much.get_or_init(|| from);
                report.add(LIMIT_EXCEEDED, first, message, "publish the large ones, and list them under `downloads`")
            }
            Err(Unreadable::Io(error)) => {
                report.add(FILE_UNREADABLE, from, format!("cannot read {name}: {error}"), self.help_for_missing(file))
            }
            Err(Unreadable::Forbidden(place)) => {
                let help = "move the file into that folder, or make it a secret under `secrets`";
                report.add(FILE_OUTSIDE, from, format!("`--confine` forbids {name}, which lies {place}"), help)
            }
        };
        None
    }

    fn help_for_missing(&self, file: &SourceFile) -> String {
        // Even the names in a private folder stay untold.
        let folder = self.real(file).parent().filter(|_| !self.lies_in_private(file));
        let entries = folder.into_iter().flat_map(std::fs::read_dir).flatten().flatten();
        let names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        let wanted = file.path.file_name().unwrap_or_default().to_string_lossy();
        match closest(&wanted, names.iter().map(String::as_str)).filter(|likely| *likely != wanted) {
            Some(likely) => format!("did you mean `{likely}`?"),
            None => "create the file or correct the path; a relative path starts at the file that holds it".into(),
        }
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn by_id(&self, file: FileId) -> Arc<SourceFile> {
        self.table().files[file.0 as usize].clone()
    }

    fn file(&self, path: PathBuf) -> Arc<SourceFile> {
        let Table { files, ids, .. } = &mut *self.table();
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
}

fn read_at_most(path: &Path, limit: u64) -> Result<Vec<u8>, Unreadable> {
    let mut bytes = Vec::new();
    let file = std::fs::File::open(path).map_err(Unreadable::Io)?;
    if file.metadata().is_ok_and(|metadata| metadata.len() > limit) {
        return Err(Unreadable::TooLarge(limit));
    }
    // A pipe or a device does not tell its length.
    file.take(limit + 1).read_to_end(&mut bytes).map_err(Unreadable::Io)?;
    Ok(bytes)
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
