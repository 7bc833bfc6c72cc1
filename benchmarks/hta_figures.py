"""Prints HolisticTraceAnalysis's figures for a file as JSON, in µs. hta.py runs it.

python hta_figures.py FILE STREAM [ANNOTATION INSTANCE]
"""

import json
import sys
from pathlib import Path

from hta.trace_analysis import TraceAnalysis


def figures(path: Path, stream: int, annotation: str, instance: int | None) -> dict[str, float]:
    analysis = TraceAnalysis({0: str(path)}, str(path.parent), include_last_profiler_step=True)
    temporal = analysis.get_temporal_breakdown(visualize=False).iloc[0]
    idle = analysis.get_idle_time_breakdown(streams=[stream], visualize=False)[0]
    by_reason = idle.groupby("idle_category").idle_time.sum()
    types, kernels = analysis.get_gpu_kernel_breakdown(visualize=False, num_kernels=10_000)
    by_type = dict(zip(types.kernel_type, types["sum"], strict=True))
    exposed = (t for k, t in by_type.items() if "COMMUNICATION" in k and "COMPUTATION" not in k)
    graph, _ = analysis.critical_path_analysis(0, annotation, instance)
    path_time = graph.get_critical_path_breakdown().groupby("bound_by").duration.sum()
    return {
        "idle": temporal["idle_time(us)"],
        "compute": temporal["compute_time(us)"],
        "exposed communication": sum(exposed),
        "copies alone": by_type.get("MEMORY", 0),
        "overlap": analysis.get_comm_comp_overlap(visualize=False).comp_comm_overlap_pctg[0],
        "all kernels": kernels[kernels.kernel_type != "MEMORY"]["sum (us)"].sum(),
        "stream's host wait": by_reason.get("host_wait", 0),
        "stream's other idle": by_reason.drop("host_wait", errors="ignore").sum(),
        "work on the path": path_time.filter(regex="compute|communication").sum(),
        "host on the path": path_time.get("cpu_bound", 0),
    }


if __name__ == "__main__":
    file, stream, *label = sys.argv[1:]
    found = figures(Path(file), int(stream), *((label[0], int(label[1])) if label else ("", None)))
    print(json.dumps({name: float(value) for name, value in found.items()}))
