"""PyTorch. Its calls are recognised and get fixes in its words, but its kernels are not checked."""

from sync_widgets.libraries.adapter import Adapter
from sync_widgets.libraries.hooks import Hooks
from sync_widgets.libraries.torch.hooks import TorchHooks
from sync_widgets.libraries.wording import Advice, Wording


class TorchWording(Wording):
    module = ("torch", "torch")
    legacy_stream = "torch.cuda.default_stream()"
    device_sync = "torch.cuda.synchronize()"
    stream_sync = "{stream}.synchronize()"
    record_done = "{event} = {stream}.record_event()"
    wait_for_done = "{stream}.wait_event({event})"
    record_in = ".record({stream})"
    per_thread_stream = "torch.cuda.current_stream()"
    pin_memory = "Make the host's tensor with `pin_memory=True`, or give that to its DataLoader."
    give_stream = (
        "Move {line} inside the `with torch.cuda.stream(stream):` block of the work it belongs to."
    )
    fewer_launches = (
        "Work on larger tensors, merge the steps with `torch.compile`, or record the loop "
        "with `torch.cuda.graph`."
    )
    decide_on_the_gpu = (
        "Keep the decision on the GPU, with `torch.where` in place of a mask or an `if`, or make "
        "it less often."
    )
    free = Advice(Wording.free.why, f"{Wording.free.fix} PyTorch's pool can reuse it.")


class TorchAdapter(Adapter):
    name = "torch"
    title = "PyTorch"
    wording = TorchWording()
    packages = ("torch",)
    launch_ns = 4_000
    fetches_values_async = True

    def hooks(self) -> Hooks:
        return TorchHooks()
