"""Forms, page sections and the page frame: the only Streamlit imports in kmexp."""
