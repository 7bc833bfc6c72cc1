from sync_widgets.course.homework import configure

c = get_config()  # noqa: F821 (nbgrader supplies it)
configure(c)

c.CourseDirectory.course_id = "cuda"

# Submissions get the virtual GPU, so the marks are the same on a machine with a real one.
c.RecoveringExecute.environment = {"SYNC_WIDGETS_MODE": "simulate", "CUDA_VISIBLE_DEVICES": ""}
