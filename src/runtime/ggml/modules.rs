//! Finding and loading ggml's backend modules. A module that has loaded stays for the life of the process.

use std::{
    env::consts::{ARCH, DLL_PREFIX, DLL_SUFFIX},
    error::Error,
    ffi::{c_char, c_int, c_void},
    fs::File,
    mem::ManuallyDrop,
    path::{Path, PathBuf},
    sync::{
        OnceLock,
        atomic::{AtomicPtr, Ordering},
    },
};

use breeze_system::{is_out_of_descriptors, log, real_path};
use ggml_sys::{variants::Variant, *};
use libloading::Library;

use super::{cpu::CpuFunctions, strings::text};

/// Where the host installed ggml's modules.
#[derive(Clone, Debug, Default)]
pub struct Modules {
    /// Holds the CPU variants.
    pub folder: PathBuf,
    /// GPU modules, in order of preference. They load only once a GPU is asked for.
    pub gpu: Vec<PathBuf>,
}

impl Modules {
    /// Looks for GPU modules in `folder/gpu` and in `gpu_folders`.
    pub fn find(folder: PathBuf, mut gpu_folders: Vec<PathBuf>) -> Self {
        gpu_folders.insert(0, folder.join("gpu"));
        let find =
            |backend| gpu_folders.iter().map(|folder| folder.join(file_name(backend))).find(|path| path.exists());
        Self { gpu: ["cuda", "metal", "vulkan"].into_iter().filter_map(find).collect(), folder }
    }

    /// The installed variants that this CPU can run, fastest first.
    pub(super) fn for_this_cpu(&self) -> impl Iterator<Item = PathBuf> {
        let variants = Variant::all(ARCH).iter().rev().filter(|variant| variant.features().all(cpu_has));
        let paths = variants.map(|variant| self.folder.join(file_name(&format!("cpu-{}", variant.name))));
        paths.filter(|path| path.exists())
    }
}

static MODULES: OnceLock<Modules> = OnceLock::new();

/// The first call in the process counts. Without one, the modules of this build are used where it left them.
pub fn locate_modules(modules: Modules) {
    MODULES.get_or_init(|| modules);
}

pub(super) fn modules() -> &'static Modules {
    MODULES.get_or_init(|| Modules { folder: LIBRARY_DIR.into(), gpu: Vec::new() })
}

fn file_name(backend: &str) -> String {
    format!("{DLL_PREFIX}{}{DLL_SUFFIX}", names::module(backend))
}

/// Whether both the CPU and the system support a feature.
fn cpu_has(feature: &str) -> bool {
    macro_rules! among {
        ($detect:ident: $($name:tt)+) => {
            match feature {
                $($name => std::arch::$detect!($name),)+
                _ => unreachable!("a variant needs the unknown feature {feature}"),
            }
        };
    }
    #[cfg(target_arch = "x86_64")]
    return among!(is_x86_feature_detected: "sse4.2" "avx" "f16c" "fma" "avx2" "bmi2" "avxvnni" "avx512f" "avx512cd"
        "avx512vl" "avx512dq" "avx512bw" "avx512vbmi" "avx512vnni");
    #[cfg(target_arch = "aarch64")]
    return among!(is_aarch64_feature_detected: "dotprod" "fp16" "i8mm");
}

pub(super) struct Module {
    pub path: PathBuf,
    /// Atomic only so that threads can share them.
    devices: Vec<AtomicPtr<ggml_backend_device>>,
    library: ManuallyDrop<Library>,
}

impl Module {
    /// The module, or why it cannot be used here. An error, such as having no descriptor free, says nothing of the module.
    pub fn load(path: &Path) -> breeze_error::Result<Result<Self, String>> {
        let loaded = Self::open(path).map_err(|cause| {
            // The system's own words are in the source.
            let reason = cause.source().unwrap_or(&*cause);
            format!("{} did not load: {reason}", path.display())
        });
        match &loaded {
            Ok(_) => log!("loaded {}", path.display()),
            Err(reason) => log!("{reason}"),
        }
        // The loader gives its reason only as text.
        match loaded.is_err().then(|| File::open(path)) {
            Some(Err(cause)) if is_out_of_descriptors(&cause) => Err(breeze_error::Error::io("read", path, &cause)),
            _ => Ok(loaded),
        }
    }

    fn open(path: &Path) -> Result<Self, Box<dyn Error>> {
        // This form of a path may be longer than 260 characters on Windows.
        let path = real_path(path)?;
        // SAFETY: the file is one of this package's modules, whose entry has this type. It is never unloaded, so what
        // it returns stays valid, and the indices are below the count.
        unsafe {
            ggml_log_set(forward_log, std::ptr::null_mut());
            let library = ManuallyDrop::new(Library::new(&path)?);
            let registration = library.get::<ggml_backend_init_t>("ggml_backend_init")?();
            match registration.as_ref() {
                None => return Err("its driver did not start".into()),
                Some(found) if found.api_version != GGML_BACKEND_API_VERSION => {
                    return Err("it is from another version of breeze-tts".into());
                }
                Some(_) => {}
            }
            let device = |index| AtomicPtr::new(ggml_backend_reg_dev_get(registration, index));
            Ok(Self { devices: (0..ggml_backend_reg_dev_count(registration)).map(device).collect(), path, library })
        }
    }

    pub fn devices(&self) -> impl Iterator<Item = *mut ggml_backend_device> {
        self.devices.iter().map(|device| device.load(Ordering::Relaxed))
    }

    /// The device and the functions of a CPU module.
    pub fn as_cpu(&self) -> Result<(*mut ggml_backend_device, CpuFunctions), String> {
        // SAFETY: only our CPU modules export these names, and no module is unloaded.
        let functions = unsafe { CpuFunctions::of(&self.library) }.ok();
        let parts = self.devices().next().zip(functions);
        parts.ok_or_else(|| format!("{} is from another version of breeze-tts", self.path.display()))
    }

    /// The versions of the drivers behind its devices, if it tells them: see `vendor/ggml-sys/gpu/drivers.cpp`.
    pub fn drivers(&self) -> Option<String> {
        // SAFETY: our modules export this name with this type, and the text is static.
        let drivers =
            unsafe { text(self.library.get::<unsafe extern "C" fn() -> *const c_char>("breeze_drivers").ok()?()) };
        Some(drivers).filter(|text| !text.is_empty())
    }
}

extern "C" fn forward_log(_level: c_int, message: *const c_char, _: *mut c_void) {
    // SAFETY: ggml passes a C string.
    log!("ggml: {}", unsafe { text(message) });
}

#[test]
fn every_feature_of_every_variant_can_be_asked_about() {
    let supported = |variant: &&Variant| variant.features().map(cpu_has).fold(true, |all, has| all & has);
    assert!(Variant::all(ARCH).iter().filter(supported).count() > 0);
}
