//! What a program's headers say: its system, its CPU, whether it is whole, and on Windows its version.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use object::read::elf::{ElfFile, FileHeader, ProgramHeader};
use object::read::macho::{FatArch, MachOFatFile32};
use object::read::pe::{PeFile32, PeFile64};
use object::{Architecture, FileKind, Object, ObjectSegment, ReadCache};

use super::files;
use crate::facts::{ProgramFault, ProgramFormat};

/// A browser's icons and texts are far smaller.
const RESOURCES_LIMIT: u32 = 32 << 20;

struct Headers {
    /// More than one in a universal program of macOS.
    cpus: Vec<String>,
    /// Where the last part of the program ends.
    end: u64,
    loader: Option<PathBuf>,
}

/// What stops a machine that runs programs of this `format` for these `cpus` from running the file.
pub fn check(path: &Path, format: ProgramFormat, cpus: &[&str]) -> Result<(), ProgramFault> {
    let size = fs::metadata(path).map_or(0, |metadata| metadata.len());
    // A program may be executable and not readable.
    let Ok(file) = files::open(path) else { return Ok(()) };
    if size == 0 {
        return Err(ProgramFault::Incomplete("the file is empty".into()));
    }
    match format_of(path) {
        Some(found) if found == format => {}
        Some(other) => return Err(ProgramFault::WrongSystem(other.system())),
        None if format == ProgramFormat::Pe => {
            return Err(ProgramFault::Incomplete("the file is not a program".into()));
        }
        // A shell reads such a file as a script.
        None => return Ok(()),
    }
    let Some(headers) = headers(file).filter(|headers| headers.end <= size) else {
        return Err(ProgramFault::Incomplete(format!("its {size} bytes end before its headers say")));
    };
    if !headers.cpus.iter().any(|cpu| cpus.contains(&cpu.as_str())) {
        return Err(ProgramFault::WrongCpu(headers.cpus.join(" and ")));
    }
    match headers.loader {
        Some(loader) if !loader.exists() => Err(ProgramFault::NoLoader(loader)),
        _ => Ok(()),
    }
}

/// Whether the file is a program or a library that ends before its headers say.
pub(super) fn is_cut_short(path: &Path) -> bool {
    let (Some(_), Ok(file)) = (format_of(path), files::open(path)) else { return false };
    let size = file.metadata().map_or(0, |metadata| metadata.len());
    headers(file).is_none_or(|headers| headers.end > size)
}

/// The dynamic loader that an ELF file asks for.
pub(super) fn loader(path: &Path) -> Option<PathBuf> {
    headers(files::open(path).ok()?)?.loader
}

pub fn format_of(path: &Path) -> Option<ProgramFormat> {
    match files::head(path, 4).ok()?[..] {
        [0x7f, b'E', b'L', b'F'] => Some(ProgramFormat::Elf),
        [b'M', b'Z', ..] => Some(ProgramFormat::Pe),
        [0xce | 0xcf, 0xfa, 0xed, 0xfe] | [0xca, 0xfe, 0xba, 0xbe] => Some(ProgramFormat::MachO),
        _ => None,
    }
}

fn headers(file: File) -> Option<Headers> {
    let data = &ReadCache::new(file);
    let end_of = |(start, length): (u64, u64)| start.saturating_add(length);
    if FileKind::parse(data).ok()? == FileKind::MachOFat32 {
        let parts = MachOFatFile32::parse(data).ok()?.arches();
        let cpus = parts.iter().map(|part| cpu_name(part.architecture())).collect();
        let end = parts.iter().map(|part| end_of(part.file_range())).max()?;
        return Some(Headers { cpus, end, loader: None });
    }
    let program = object::File::parse(data).ok()?;
    let end = program.segments().map(|segment| end_of(segment.file_range())).max()?;
    let loader = match &program {
        object::File::Elf32(elf) => interpreter(elf),
        object::File::Elf64(elf) => interpreter(elf),
        _ => None,
    };
    Some(Headers { cpus: vec![cpu_name(program.architecture())], end, loader })
}

fn interpreter<'a>(elf: &ElfFile<'a, impl FileHeader, &'a ReadCache<File>>) -> Option<PathBuf> {
    let mut segments = elf.elf_program_headers().iter();
    let name = segments.find_map(|segment| segment.interpreter(elf.endian(), elf.data()).ok()?)?;
    Some(str::from_utf8(name).ok()?.into())
}

fn cpu_name(architecture: Architecture) -> String {
    match architecture {
        Architecture::I386 => "x86".into(),
        Architecture::Unknown => "another CPU".into(),
        other => format!("{other:?}").to_lowercase(),
    }
}

/// `Google Chrome 156.0.1.2`, from the version resource of a Windows program.
pub fn declared_version(path: &Path) -> Option<String> {
    const ENTRY: usize = object::pe::IMAGE_DIRECTORY_ENTRY_RESOURCE;
    let data = &ReadCache::new(files::open(path).ok()?);
    let in_64_bits = PeFile64::parse(data).map(|file| (file.data_directory(ENTRY), file.section_table()));
    let in_32_bits = |_| PeFile32::parse(data).map(|file| (file.data_directory(ENTRY), file.section_table()));
    let (directory, sections) = in_64_bits.or_else(in_32_bits).ok()?;
    let directory = directory.filter(|directory| directory.address_range().1 < RESOURCES_LIMIT)?;
    let resources = directory.data(data, &sections).ok()?;
    Some(format!(
        "{} {}",
        resource_text(resources, "ProductName")?,
        resource_text(resources, "ProductVersion")?
    ))
}

/// A key and its value are both UTF-16, with NULs between them and after the value.
fn resource_text(resources: &[u8], key: &str) -> Option<String> {
    let key: Vec<u8> = key.encode_utf16().chain([0]).flat_map(u16::to_le_bytes).collect();
    let after = &resources[memchr::memmem::find(resources, &key)? + key.len()..];
    let units = after.as_chunks().0.iter().copied().map(u16::from_le_bytes).take(200);
    String::from_utf16(&units.skip_while(|&unit| unit == 0).take_while(|&unit| unit != 0).collect::<Vec<_>>())
        .ok()
}
