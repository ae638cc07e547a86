"""The opponent model: features, encoder, graphs, online learning and the model file."""

from agent_bridge.model.opponent import OpponentModel, Prediction, Session
from agent_bridge.model.query import make_queries
from agent_bridge.model.store import load_model, save_model

__all__ = ["OpponentModel", "Prediction", "Session", "load_model", "make_queries", "save_model"]
