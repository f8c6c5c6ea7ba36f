//! How much memory there is to be had.

/// What could be taken without swapping; on Linux, within the process's control group. `None` on other systems than
/// Linux and macOS.
pub fn available_bytes() -> Option<usize> {
    #[cfg(target_os = "macos")]
    return on_macos();
    #[cfg(not(target_os = "macos"))]
    on_linux(|path| std::fs::read_to_string(path).ok())
}

/// Free pages, and those that the system can drop: the cache of files, and what programs have marked as purgeable.
#[cfg(target_os = "macos")]
fn on_macos() -> Option<usize> {
    unsafe extern "C" {
        safe fn mach_host_self() -> libc::mach_port_t;
    }
    // Each call would add a reference to the port.
    static HOST: std::sync::LazyLock<libc::mach_port_t> = std::sync::LazyLock::new(|| mach_host_self());
    let mut count = libc::HOST_VM_INFO64_COUNT;
    // SAFETY: zeros are valid statistics, and `count` is their size in words.
    let (status, pages, page_size) = unsafe {
        let mut pages: libc::vm_statistics64 = std::mem::zeroed();
        let status = libc::host_statistics64(*HOST, libc::HOST_VM_INFO64, (&raw mut pages).cast(), &mut count);
        (status, pages, libc::vm_page_size)
    };
    // Pages that were read ahead count both as free and as a file's.
    let free = pages.free_count.saturating_sub(pages.speculative_count) as usize;
    let droppable = pages.external_page_count as usize + pages.purgeable_count as usize;
    (status == libc::KERN_SUCCESS).then_some((free + droppable) * page_size)
}

#[cfg(any(test, not(target_os = "macos")))]
fn on_linux(read: impl Fn(&str) -> Option<String>) -> Option<usize> {
    let number = |path: &str| read(path)?.trim().parse::<usize>().ok();
    let field = |path: &str, name: &str| {
        read(path)?.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse::<usize>().ok())
    };
    let mut available = field("/proc/meminfo", "MemAvailable:")?.saturating_mul(1024);
    for membership in read("/proc/self/cgroup").unwrap_or_default().lines() {
        let (root, [limit, usage, cache], group) = match membership.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("/sys/fs/cgroup", ["memory.max", "memory.current", "file "], group),
            [_, "memory", group] => {
                ("/sys/fs/cgroup/memory", ["memory.limit_in_bytes", "memory.usage_in_bytes", "total_cache "], group)
            }
            _ => continue,
        };
        // Every group above limits this one too, and a container sees its own at the root.
        for end in group.match_indices('/').map(|(at, _)| at).chain([group.len()]) {
            let path = |file: &str| format!("{root}{}/{file}", &group[..end]);
            if let (Some(limit), Some(usage)) = (number(&path(limit)), number(&path(usage))) {
                let reclaimable = field(&path("memory.stat"), cache).unwrap_or(0);
                available = available.min(limit.saturating_sub(usage.saturating_sub(reclaimable)));
            }
        }
    }
    Some(available)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_files(files: &[(&str, &str)]) -> Option<usize> {
        let meminfo = [("/proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:   4000 kB\n")];
        on_linux(|path| files.iter().chain(&meminfo).find(|(name, _)| *name == path).map(|(_, text)| text.to_string()))
    }

    #[test]
    fn without_a_limit_the_system_decides() {
        assert_eq!(with_files(&[]), Some(4_096_000));
        let unlimited = [
            ("/proc/self/cgroup", "0::/a\n"),
            ("/sys/fs/cgroup/a/memory.max", "max\n"),
            ("/sys/fs/cgroup/a/memory.current", "5\n"),
        ];
        assert_eq!(with_files(&unlimited), Some(4_096_000));
    }

    #[test]
    fn a_parent_groups_limit_counts_and_its_file_cache_does_not() {
        let files = [
            ("/proc/self/cgroup", "0::/a/b\n"),
            ("/sys/fs/cgroup/a/memory.max", "1000\n"),
            ("/sys/fs/cgroup/a/memory.current", "700\n"),
            ("/sys/fs/cgroup/a/memory.stat", "anon 200\nfile_mapped 9\nfile 500\n"),
        ];
        assert_eq!(with_files(&files), Some(800));
    }

    #[test]
    fn a_version_1_container_is_limited_at_its_root() {
        let files = [
            ("/proc/self/cgroup", "5:cpu:/docker/x\n4:memory:/docker/x\n"),
            ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "1000\n"),
            ("/sys/fs/cgroup/memory/memory.usage_in_bytes", "300\n"),
        ];
        assert_eq!(with_files(&files), Some(700));
    }
}
